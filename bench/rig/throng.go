package rig

import (
	"bytes"
	"encoding/json/v2"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"

	"github.com/throng/throng/wire"
)

// AdminKey is the key of every Throng that the rig starts.
const AdminKey = "bench-admin-key-0123456789"

var httpClient = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 64}}

func (r *Rig) buildBinary() {
	if r.Binary == "" {
		r.Binary = filepath.Join(Must(os.UserCacheDir()), "throng-bench", "throng")
		build := exec.Command("go", "build", "-o", r.Binary, "./cmd/throng")
		build.Dir = ".."
		RunCommand(build)
	}
}

// NewThrongCommand returns the throng command, on the given cores.
func (r *Rig) NewThrongCommand(cores string, args ...string) *exec.Cmd {
	cmd := NewPinnedCommand(cores, r.Binary, args...)
	cmd.Env = append(os.Environ(), "THRONG_ADMIN_KEY="+AdminKey)
	return cmd
}

// StartThrong starts a server on the server core and waits until it is ready. It has an empty data directory
// unless the flags give --data or --database.
func (r *Rig) StartThrong(flags ...string) *Process {
	return r.StartThrongOnCores(ServerCore, flags...)
}

// StartThrongOnCores is StartThrong on the given cores.
func (r *Rig) StartThrongOnCores(cores string, flags ...string) *Process {
	address := FindFreeAddress()
	cmd := r.NewThrongCommand(cores, slices.Concat([]string{"serve", "--listen", address}, flags)...)
	cmd.Env = append(cmd.Env, "THRONG_DATA="+r.TempDir())
	if r.ProfileDirectory != "" {
		r.profileCount++
		cmd.Env = append(cmd.Env, "THRONG_PROFILE="+filepath.Join(r.ProfileDirectory, fmt.Sprintf("%s-%d.prof", r.suite, r.profileCount)))
	}
	return r.StartProcess(cmd, address, func() bool {
		response, err := httpClient.Get("http://" + address + "/readyz")
		return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
	})
}

func encodeBody(body any) []byte {
	if body == nil {
		return nil
	}
	if text, ok := body.([]byte); ok {
		return text
	}
	return Must(json.Marshal(body))
}

// TryRequest makes one request. The body is nil, bytes, or a value to send as JSON.
func (p *Process) TryRequest(method, path string, body any) (status int, content []byte) {
	request := Must(http.NewRequest(method, "http://"+p.Address+path, bytes.NewReader(encodeBody(body))))
	request.Header.Set("Authorization", "Bearer "+AdminKey)
	response, err := httpClient.Do(request)
	RequireNoError(err)
	defer response.Body.Close()
	return response.StatusCode, Must(io.ReadAll(response.Body))
}

// Request is TryRequest for a request that must succeed.
func (p *Process) Request(method, path string, body any) []byte {
	status, response := p.TryRequest(method, path, body)
	if status >= 300 {
		Failf("%s %s: %d %s", method, path, status, response)
	}
	return response
}

// Decode unmarshals a JSON response.
func Decode[T any](response []byte) (value T) {
	RequireNoError(json.Unmarshal(response, &value))
	return value
}

// SendBatches sends items through a batch route, and fails if any is rejected.
func SendBatches[T any](p *Process, kind string, items []T) {
	for chunk := range slices.Chunk(items, wire.MaxBatchItems) {
		for _, result := range Decode[wire.Results[wire.Result]](p.Request("POST", "/v1/batch/"+kind, wire.Batch[T]{Items: chunk})).Results {
			if result.Status >= 300 {
				Failf("a batch of %s: %+v", kind, result)
			}
		}
	}
}

// ReadMetric sums the Prometheus series whose name and labels match a regular expression.
func (p *Process) ReadMetric(series string) (sum float64) {
	for _, match := range regexp.MustCompile(`(?m)^`+series+` (\S+)$`).FindAllSubmatch(p.Request("GET", "/metrics", nil), -1) {
		sum += Must(strconv.ParseFloat(string(match[len(match)-1]), 64))
	}
	return sum
}
