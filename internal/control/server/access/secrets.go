package access

import (
	"reflect"
	"regexp"
	"strings"

	"github.com/batchhub/terraform-provider-batchhub/internal/api/mask"
	"github.com/batchhub/terraform-provider-batchhub/internal/api/wire"
)

// userInfo finds the login in a URL.
var userInfo = regexp.MustCompile(`^([^/]*//)[^/?#]*@`)

// WithoutSecrets gives what a role may read of a reply. A secret is for the role that manages what holds it.
// The original is left as it is, since it may share memory with the engine's records.
func WithoutSecrets[T any](role wire.Role, reply T) T {
	if role == wire.Admin {
		return reply
	}
	copied := reply
	redactor{role}.walk(reflect.ValueOf(&copied).Elem())
	return copied
}

// redactor edits a value in place, and copies whatever that value points to before it enters it.
type redactor struct{ role wire.Role }

func (r redactor) walk(v reflect.Value) {
	switch v.Kind() {
	case reflect.String:
		if r.role == wire.Viewer {
			v.SetString(mask.Signatures(v.String()))
		}
	case reflect.Pointer:
		if !v.IsNil() {
			v.Set(r.copyOf(v.Elem()).Addr())
		}
	case reflect.Interface:
		if !v.IsNil() {
			v.Set(r.copyOf(v.Elem()))
		}
	case reflect.Slice:
		if v.Len() > 0 && v.Type().Elem().Kind() != reflect.Uint8 {
			v.Set(reflect.AppendSlice(reflect.MakeSlice(v.Type(), 0, v.Len()), v))
			for i := range v.Len() {
				r.walk(v.Index(i))
			}
		}
	case reflect.Map:
		if v.Len() > 0 {
			copied := reflect.MakeMapWithSize(v.Type(), v.Len())
			for key, value := range v.Seq2() {
				copied.SetMapIndex(key, r.copyOf(value))
			}
			v.Set(copied)
		}
	case reflect.Struct:
		r.walkStruct(v)
	}
}

func (r redactor) copyOf(v reflect.Value) reflect.Value {
	copied := reflect.New(v.Type()).Elem()
	copied.Set(v)
	r.walk(copied)
	return copied
}

func (r redactor) walkStruct(v reflect.Value) {
	object := v.Addr().Interface()
	if manager := managerOf(object); manager != "" && r.role.Includes(manager) {
		r.hideAutoPool(object)
		return
	} else if manager != "" {
		r.role = wire.Viewer
	}
	r.walkFields(v)
	r.hideKeys(object)
	if r.role == wire.Viewer {
		hideEnvironment(object)
	}
}

// hideAutoPool treats the pool inside a job or a schedule as any other pool.
func (r redactor) hideAutoPool(object any) {
	if r.role.Includes(wire.Owner) {
		return
	}
	switch object := object.(type) {
	case *wire.Job:
		object.PoolInfo = WithoutSecrets(wire.Viewer, object.PoolInfo)
	case *wire.Schedule:
		if spec := object.JobSpecification; spec != nil {
			object.JobSpecification = new(*spec)
			object.JobSpecification.PoolInfo = WithoutSecrets(wire.Viewer, spec.PoolInfo)
		}
	}
}

func (r redactor) walkFields(v reflect.Value) {
	for i := range v.NumField() {
		if field := v.Field(i); field.CanSet() {
			r.walk(field)
		} else if field.Kind() == reflect.Struct && v.Type().Field(i).Anonymous { // Its exported fields are encoded all the same.
			r.walkFields(field)
		}
	}
}

// managerOf gives the role that reads all of an object, for the kinds that have one.
func managerOf(object any) wire.Role {
	switch object.(type) {
	case *wire.Task, *wire.Job, *wire.Schedule, *wire.Array:
		return wire.Submitter
	case *wire.Pool, *wire.Node:
		return wire.Owner
	default:
		return ""
	}
}

// hideKeys leaves a key to the role that can do all that it opens. No less would do, as a key outlasts the token that read it.
func (r redactor) hideKeys(object any) {
	owns := r.role.Includes(wire.Owner)
	switch object := object.(type) {
	case *wire.Fleet:
		*object = object.WithoutSecrets()
	case *wire.Failover:
		object.PrimaryAccessKey = ""
		if !owns || object.PrimaryEndpoint != "" { // The key then opens an account of another engine.
			object.Key = ""
		}
	case *wire.Account:
		if !owns {
			object.Keys = wire.Keys{}
		}
	case *wire.Hub:
		if !owns {
			object.Key = ""
		}
	case *wire.ContainerRegistry:
		object.Password = ""
	}
}

// hideEnvironment hides the ways by which a program is given a secret. The names of variables stay.
func hideEnvironment(object any) {
	switch object := object.(type) {
	case *wire.Program:
		hideValues(object.EnvironmentSettings)
	case *wire.JobSpec:
		hideValues(object.CommonEnvironmentSettings)
	case *wire.OutputContainer:
		hideValues(object.UploadHeaders)
	case *wire.TaskDeclaration:
		for name := range object.Triggers {
			object.Triggers[name] = mask.Replacement
		}
	case *wire.ContainerSettings:
		hide(&object.RunOptions) // They may have --env.
	case *wire.HubSpec:
		hide(&object.HostJSON)
	case *wire.ResourceFile:
		hide(object.Extra.Content)
		hideURLSecrets(&object.HTTPURL)
		hideURLSecrets(&object.StorageContainerURL)
	case *wire.Container:
		hideURLSecrets(&object.URL)
	}
}

func hide(text *string) {
	if text != nil && *text != "" {
		*text = mask.Replacement
	}
}

func hideValues(list []wire.NameValue) {
	for i := range list {
		list[i].Value = mask.Replacement
	}
}

func hideURLSecrets(url *string) {
	if base, _, hasQuery := strings.Cut(*url, "?"); hasQuery {
		*url = base + "?" + mask.Replacement
	}
	*url = userInfo.ReplaceAllString(*url, "${1}"+mask.Replacement+"@")
}
