package batchapi

import (
	"io"
	"math"
	"net/http"
	"path"
	"regexp"
	"strconv"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/agentwire"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

var rangePattern = regexp.MustCompile(`^bytes=(\d+)-(\d*)$`)

// readAt gives up to length bytes of a file, with its properties.
type readAt func(offset int64, length int) (*agentwire.FileChunk, error)

// fileContentType is sent for every file, since the engine cannot know what a task writes.
const fileContentType = "application/octet-stream"

// dateConditions are the conditional headers that a file takes. Files have no ETag.
var dateConditions = []string{"If-Modified-Since", "If-Unmodified-Since"}

// getTaskFile serves a task's file from its node. For stdout and stderr it falls back on the saved tail once the node is gone.
func getTaskFile(c *call) error {
	nodeErr := getFile(c)
	name := c.filePath()
	if name != wire.StdoutFile && name != wire.StderrFile || !wire.HasCode(nodeErr, wire.TaskFilesUnavailable) {
		return nodeErr
	}
	task, err := c.engine.Task(c.r.Context(), c.task(), true)
	if err != nil {
		return err
	}
	if task.NodeInfo == nil {
		return nodeErr
	}
	tail := task.Extra.Output.Of(name)
	return c.sendFile(func(offset int64, length int) (*agentwire.FileChunk, error) {
		if length > 0 && offset < tail.Offset() {
			return nil, wire.Errorf(wire.TaskFilesUnavailable,
				"The node of task %s has left its pool, and only the end of %s was saved. Ask for it with \"ocp-range: bytes=%d-\".",
				task.ID, name, tail.Offset())
		}
		data := tail.Data[min(max(0, offset-tail.Offset()), int64(len(tail.Data))):]
		info := agentwire.FileInfo{Size: tail.Size, Mode: 0o600, Created: task.ExecutionInfo.StartTime, Modified: task.StateTransitionTime}
		return &agentwire.FileChunk{Data: data[:min(length, len(data))], FileInfo: info}, nil
	})
}

// permitFile lets any role read what a program printed. Other files may be secrets that it was given, so they are for whoever manages it.
func (c *call) permitFile() error {
	if name := path.Base(c.filePath()); name == wire.StdoutFile || name == wire.StderrFile {
		return nil
	}
	needed := wire.Owner
	if c.r.PathValue("task") != "" {
		needed = wire.Submitter
	}
	return c.principal.RequireFor("Files other than stdout.txt and stderr.txt may hold secrets.", needed)
}

func getFile(c *call) error {
	if err := c.permitFile(); err != nil {
		return err
	}
	folder, err := c.folder()
	if err != nil {
		return err
	}
	return c.sendFile(func(offset int64, length int) (*agentwire.FileChunk, error) {
		return c.engine.ReadFile(c.r.Context(), agentwire.FileRequest{
			Node: folder.Node, Dir: folder.Dir, Path: c.filePath(), Offset: offset, Length: length,
		})
	})
}

// sendFile streams a file a chunk at a time. A range is answered with 200, as Batch's clients demand.
func (c *call) sendFile(read readAt) error {
	offset, end, ranged, err := requestedRange(c.r)
	if err != nil {
		return err
	}
	length := chunkLength(offset, end)
	if c.r.Method == http.MethodHead {
		length = 0
	}
	chunk, err := read(offset, length)
	if err != nil {
		return err
	}
	if err := c.checkConditions(wire.Stamp{LastModified: chunk.Modified.UTC()}); err != nil {
		return err
	}
	if ranged && offset >= chunk.Size {
		return wire.Errorf(wire.InvalidRange, "The range begins at byte %d, and the file has %d.", offset, chunk.Size)
	}
	end = min(end, chunk.Size)

	header := c.w.Header()
	header.Set("Content-Type", fileContentType)
	header.Set("Content-Length", strconv.FormatInt(end-offset, 10))
	header.Set("Last-Modified", chunk.Modified.UTC().Format(http.TimeFormat))
	header.Set("ocp-batch-file-url", c.r.Header.Get(wire.SchemeHeader)+"://"+c.r.Host+c.r.URL.EscapedPath())
	header.Set("ocp-batch-file-mode", fileMode(chunk.FileInfo))
	header.Set("ocp-creation-time", chunk.Created.UTC().Format(http.TimeFormat))
	header.Set("ocp-batch-file-isdirectory", strconv.FormatBool(chunk.IsDir))
	c.w.WriteHeader(http.StatusOK)
	stream(c.w, read, chunk, offset, end)
	return nil
}

// stream writes a chunk and those after it. An error can only cut the reply short, which the client notices from its Content-Length.
func stream(w io.Writer, read readAt, chunk *agentwire.FileChunk, offset, end int64) {
	for len(chunk.Data) > 0 {
		_, err := w.Write(chunk.Data)
		offset += int64(len(chunk.Data))
		if err != nil || offset >= end {
			return
		}
		if chunk, err = read(offset, chunkLength(offset, end)); err != nil {
			return
		}
	}
}

func chunkLength(offset, end int64) int {
	return int(min(end-offset, agentwire.FileChunkSize))
}

// requestedRange gives the first byte and the one after the last.
func requestedRange(r *http.Request) (offset, end int64, ranged bool, err error) {
	text := r.Header.Get("ocp-range")
	if text == "" {
		return 0, math.MaxInt64, false, nil
	}
	bounds := rangePattern.FindStringSubmatch(text)
	if bounds != nil {
		const bits = 63 // ParseInt clamps a larger number, to a size that no file reaches and that leaves room to add 1.
		offset, _ = strconv.ParseInt(bounds[1], 10, bits)
		end = math.MaxInt64
		if last, _ := strconv.ParseInt(bounds[2], 10, bits); bounds[2] != "" {
			end = last + 1
		}
	}
	if offset >= end {
		return 0, 0, false, wire.Errorf(wire.InvalidHeaderValue,
			"ocp-range must be bytes=FIRST-LAST or bytes=FIRST-, not %.100q.", text).With("HeaderName", "ocp-range")
	}
	return offset, end, true, nil
}
