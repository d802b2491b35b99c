package blob

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
	"github.com/batchhub/terraform-provider-batchhub/internal/control/engine"
	"github.com/batchhub/terraform-provider-batchhub/internal/rules/validate"
)

// Caller says who makes a request, and how it is to be served.
type Caller struct {
	// Run is set if the request is made for a run of a task.
	Run *int64
	// PastFaults lets the request through a staged outage.
	PastFaults bool
	// Secondary asks to read from the GRS copy.
	Secondary bool
}

func keyOf(id wire.BlobID) string { return id.Container + "/" + id.Name }

func checkID(id wire.BlobID) error {
	return cmp.Or(firstProblem(validate.Container("container", id.Container)), firstProblem(validate.BlobName("name", id.Name)))
}

// toBlob describes an object as a blob. It reports false if the key is not a valid blob name, as another program's may not be.
func toBlob(o object, prefix string) (wire.Blob, bool) {
	container, name, _ := strings.Cut(strings.TrimPrefix(o.key, prefix), "/")
	blob := wire.Blob{Container: container, Name: name, Size: o.size, Modified: o.modified.UTC(), SHA256: o.sha256}
	return blob, checkID(wire.BlobID{Container: container, Name: name}) == nil
}

func errOutage(record wire.Storage, more string) error {
	return wire.Errorf(wire.StorageUnavailable, "%s%s", record.Outage, more).RetryAfter(1)
}

// checkRunIsCurrent refuses a run whose task has since been requeued or deleted.
func (s *Service) checkRunIsCurrent(who Caller) error {
	if who.Run != nil && !engine.Peek(rules(s.config.Engine), func(state operations) bool { return state.IsCurrentRun(*who.Run) }) {
		return wire.Errorf(wire.RunSuperseded, "Run %d is no longer its task's current one, so it may not change storage.", *who.Run)
	}
	return nil
}

// Put writes a blob. It becomes visible only once it is complete and durable.
func (s *Service) Put(ctx context.Context, who Caller, id wire.BlobID, upload Upload) (wire.Blob, error) {
	if err := cmp.Or(checkID(id), firstProblem(validate.SHA256("sha256", upload.SHA256))); err != nil {
		return wire.Blob{}, err
	}
	var st *store
	// This runs before the upload and again just before its commit, since a run may end or an outage begin in between.
	checkWrite := func() error {
		found, record, err := s.findStore(ctx, id.Storage)
		err = cmp.Or(s.checkRunIsCurrent(who), err)
		if err == nil && refusesWrites(record) && !who.PastFaults {
			return errOutage(record, "")
		}
		st = cmp.Or(st, found)
		return err
	}
	if err := checkWrite(); err != nil {
		return wire.Blob{}, err
	}
	o, err := st.put(ctx, keyOf(id), upload.verified(), checkWrite)
	if err == nil {
		err = s.writeThrough(ctx, st, keyOf(id))
	}
	blob, _ := toBlob(o, "")
	return blob, err
}

// Delete removes a blob, if it exists. It works even during a staged outage.
func (s *Service) Delete(ctx context.Context, who Caller, id wire.BlobID) error {
	if err := checkID(id); err != nil {
		return err
	}
	st, _, err := s.findStore(ctx, id.Storage)
	if err != nil {
		return err
	}
	return s.remove(ctx, st, keyOf(id), func() error { return s.checkRunIsCurrent(who) })
}

// source is where a read is served from.
type source struct {
	*store
	// prefix is empty for the primary.
	prefix string
	// lagError is set while the GRS copy is behind. It replaces "no such blob", since the primary may have the blob.
	lagError error
}

// source chooses between the primary and the GRS copy, for a read of the keys that match. For a listing, id has only its Storage set.
func (s *Service) source(ctx context.Context, who Caller, id wire.BlobID, matches func(key string) bool) (source, error) {
	st, record, err := s.findStore(ctx, id.Storage)
	switch {
	case err != nil:
		return source{}, err
	case who.Secondary && st.secondary == nil:
		return source{}, wire.Errorf(wire.InvalidHeaderValue,
			"Storage account %s is %s, and only GRS has a secondary to read from.", id.Storage, record.Replication)
	case record.CopyOutage != "" && !who.PastFaults && (who.Secondary || record.Outage != ""):
		return source{}, wire.Errorf(wire.StorageUnavailable, "%s", strings.TrimSpace(record.Outage+" "+record.CopyOutage)).RetryAfter(1)
	case who.Secondary:
		return source{store: st, prefix: st.secondary.prefix}, nil
	case record.Outage == "" || who.PastFaults:
		return source{store: st}, nil
	case st.secondary == nil:
		return source{}, errOutage(record, "")
	}
	from := source{store: st, prefix: st.secondary.prefix}
	lags, cutOff := st.secondary.lags(matches, record.FailedOver)
	switch {
	case cutOff != "" && engine.Peek(rules(s.config.Engine), func(state operations) bool { return id.Name != "" && state.IsCheckpoint(id) }):
		return from, nil // Resuming from an older checkpoint, or none, costs time but gives the same result.
	case cutOff != "" && who.Run != nil: // The task fails, since waiting would hold its slot until the region returns.
		return from, wire.Errorf(wire.BlobCutOff, "%s The last change to %.200q had not reached the copy in %s. "+
			"Write that blob again or wait for the region, and then run the task again.", record.Outage, cutOff, record.SecondaryLocation)
	case lags:
		from.lagError = errOutage(record, " Its copy in "+record.SecondaryLocation+" lacks the last changes to what was asked for.")
	}
	if who.Run != nil { // A task waits for the copy to catch up, since stale input would give a wrong result.
		return from, from.lagError
	}
	return from, nil
}

// read calls a backend's open or stat for one blob, on the primary or the GRS copy.
func read[T any](
	ctx context.Context, s *Service, who Caller, id wire.BlobID, method func(backend, context.Context, string) (T, error),
) (value T, err error) {
	if err := checkID(id); err != nil {
		return value, err
	}
	from, err := s.source(ctx, who, id, func(key string) bool { return key == keyOf(id) })
	if err != nil {
		return value, err
	}
	value, err = method(from.backend, ctx, from.prefix+keyOf(id))
	if errors.Is(err, errMissing) {
		return value, cmp.Or[error](from.lagError, wire.Errorf(wire.NoSuchBlob, "Blob %s does not exist.", id))
	}
	return value, from.clientError(err)
}

// Open reads a blob's bytes.
func (s *Service) Open(ctx context.Context, who Caller, id wire.BlobID) (*Reader, error) {
	return read(ctx, s, who, id, backend.open)
}

// Stat describes a blob.
func (s *Service) Stat(ctx context.Context, who Caller, id wire.BlobID) (wire.Blob, error) {
	o, err := read(ctx, s, who, id, backend.stat)
	o.key = keyOf(id)
	blob, _ := toBlob(o, "")
	return blob, err
}

// List gives a page of the blobs whose names begin with a prefix, and the token of the next, if there is one.
func (s *Service) List(ctx context.Context, who Caller, id wire.StorageID, container, prefix, token string) ([]wire.Blob, string, error) {
	start := ""
	if container != "" {
		if err := firstProblem(validate.Container("container", container)); err != nil {
			return nil, "", err
		}
		start = container + "/" + prefix
	}
	from, err := s.source(ctx, who, wire.BlobID{Storage: id}, func(key string) bool { return strings.HasPrefix(key, start) })
	if err != nil {
		return nil, "", err
	}
	// The token's first letter says whether it came from the primary or the secondary, since an outage may switch them between two pages.
	side := "p"
	if from.prefix != "" {
		side = "s"
	}
	if token != "" && !strings.HasPrefix(token, side) {
		return nil, "", wire.Errorf(wire.BlobChanged, "An outage of storage account %s began or ended during the listing. List again.", id)
	}
	objects, next, err := from.backend.list(ctx, from.prefix+start, strings.TrimPrefix(token, side))
	blobs := []wire.Blob{}
	for _, o := range objects {
		if blob, ok := toBlob(o, from.prefix); ok && strings.HasPrefix(blob.Name, prefix) {
			blobs = append(blobs, blob)
		}
	}
	if next != "" {
		next = side + next
	}
	return blobs, next, from.clientError(err)
}
