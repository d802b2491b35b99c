// Package agentconn is either end of the WebSocket between an agent and its engine.
package agentconn

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/agentwire"
)

// frameSize cuts a large message into frames, between which pings and their answers can pass.
const frameSize = 64 << 10

// Conn sends items of one type and receives those of another. One goroutine may do each.
type Conn[Out, In any] struct {
	socket *websocket.Conn
	limit  int
	// progress rises whenever a part of a message gets through.
	progress atomic.Int64
}

// New wraps a socket. limit is the size, in bytes, of the largest message that either end reads.
func New[Out, In any](socket *websocket.Conn, limit int) *Conn[Out, In] {
	socket.SetReadLimit(int64(limit))
	return &Conn[Out, In]{socket: socket, limit: limit}
}

// Send writes one message, of the first items up to agentwire.BatchSize, and gives the rest. An
// item that no message could hold goes to tooLarge instead, since the other end would hang up on it.
func (c *Conn[Out, In]) Send(ctx context.Context, items []Out, tooLarge func(item Out, size int)) (rest []Out, err error) {
	var message bytes.Buffer
	encoder := json.NewEncoder(&message)
	encoder.SetEscapeHTML(false) // It would make some text six times as long.
	for ; len(items) > 0 && message.Len() < agentwire.BatchSize; items = items[1:] {
		before := message.Len()
		message.WriteByte(',')
		if err := encoder.Encode(items[0]); err != nil {
			return nil, err
		}
		size := message.Len() + len("]")
		if size <= c.limit {
			continue
		}
		message.Truncate(before)
		if before > 0 {
			break
		}
		tooLarge(items[0], size)
	}
	if message.Len() == 0 {
		return items, nil
	}
	message.Bytes()[0] = '['
	message.WriteByte(']')
	return items, c.write(ctx, message.Bytes())
}

func (c *Conn[Out, In]) write(ctx context.Context, message []byte) error {
	if len(message) <= frameSize {
		return c.socket.Write(ctx, websocket.MessageText, message)
	}
	writer, err := c.socket.Writer(ctx, websocket.MessageText)
	if err != nil {
		return err
	}
	for frame := range slices.Chunk(message, frameSize) {
		if _, err := writer.Write(frame); err != nil {
			return err
		}
		c.progress.Add(1)
	}
	return writer.Close()
}

// Receive waits for a message.
func (c *Conn[Out, In]) Receive(ctx context.Context) (items []In, err error) {
	_, reader, err := c.socket.Reader(ctx)
	if err != nil {
		return nil, err
	}
	message, err := io.ReadAll(progressReader{reader, &c.progress})
	if err == nil {
		err = json.Unmarshal(message, &items)
	}
	return items, err
}

type progressReader struct {
	io.Reader
	progress *atomic.Int64
}

func (r progressReader) Read(buffer []byte) (int, error) {
	defer r.progress.Add(1)
	return r.Reader.Read(buffer)
}

// Answers pings the other end, and reports whether it responds within a time. On a slow network the
// answer to a ping queues behind large messages, so that their progress counts as well.
func (c *Conn[Out, In]) Answers(ctx context.Context, within time.Duration) bool {
	ctx, cancel := context.WithTimeout(ctx, within)
	defer cancel()
	before := c.progress.Load()
	err := c.socket.Ping(ctx)
	return err == nil || errors.Is(err, context.DeadlineExceeded) && c.progress.Load() != before
}
