package journal

import (
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const (
	maxBatchCommands = 5000
	maxBatchBytes    = 8 << 20

	groupCommitInterval    = 200 * time.Microsecond
	groupCommitBaseDelay   = 5 * time.Millisecond
	groupCommitDelayPerJob = 10 * time.Microsecond // about the cost of reading one request
)

// job is the commands of one ExecuteAll call.
type job struct {
	commands     anyCommandList
	commandCount int
	sizeBytes    int
	isClaimed    atomic.Bool // by the writer to execute it, or by its caller after a timeout
	err          error
	done         chan struct{}
}

// queue is the FIFO queue of jobs for the writer.
type queue struct {
	maxBytes int
	enqueued chan struct{}

	mu        sync.Mutex
	jobs      []*job
	sizeBytes int
	isClosed  bool
}

func (q *queue) enqueueJob(job *job) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	if err := q.checkCapacity(); err != nil {
		return err
	}
	q.jobs = append(q.jobs, job)
	q.sizeBytes += job.sizeBytes
	sendSignal(q.enqueued)
	return nil
}

// CheckQueueCapacity returns an error if the write queue is full or closed, so that a caller can reject a large write
// before it reads the request body.
func (j *Journal) CheckQueueCapacity() error {
	j.queue.mu.Lock()
	defer j.queue.mu.Unlock()
	return j.queue.checkCapacity()
}

func (q *queue) checkCapacity() error {
	switch {
	case q.isClosed:
		return errClosing
	case q.sizeBytes >= q.maxBytes: // the last job may exceed maxBytes, or small jobs would starve a large one
		return errQueueFull
	}
	return nil
}

func (q *queue) countJobs() int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return len(q.jobs)
}

// waitForJob reports whether there is a job. If closing is closed while it waits, the queue rejects all later jobs.
func (q *queue) waitForJob(closing <-chan struct{}) bool {
	for q.countJobs() == 0 {
		select {
		case <-q.enqueued:
		case <-closing:
			q.mu.Lock()
			q.isClosed = true
			q.mu.Unlock()
			return q.countJobs() > 0
		}
	}
	return true
}

// waitForBatch is the group-commit delay: it lets a busy server read more requests before it commits. On one core the
// writer would otherwise commit each command separately. An idle server never waits.
func (q *queue) waitForBatch(previousJobCount int) {
	start := time.Now()
	isBusy, jobCount := isSchedulerBusy(), q.countJobs()
	for isGrowing := jobCount > 1 || previousJobCount > 1; isBusy || isGrowing; {
		// A sleep on an idle core ends late, so stop as soon as the batch has the size of the previous one.
		isComplete := jobCount > 1 && jobCount == previousJobCount && !isBusy
		if isComplete || time.Since(start) > groupCommitBaseDelay+time.Duration(jobCount)*groupCommitDelayPerJob {
			return
		}
		time.Sleep(groupCommitInterval)
		countBeforeSleep := jobCount
		isBusy, jobCount = isSchedulerBusy(), q.countJobs()
		isGrowing = jobCount > countBeforeSleep
	}
}

// isSchedulerBusy yields, and reports whether other goroutines ran for more than 50 µs.
func isSchedulerBusy() bool {
	start := time.Now()
	runtime.Gosched()
	return time.Since(start) > 50*time.Microsecond
}

// dequeueBatch claims the jobs of the next batch, and discards those that have timed out.
func (q *queue) dequeueBatch() (jobs []*job) {
	q.mu.Lock()
	defer q.mu.Unlock()
	var dequeuedCount, commandCount, sizeBytes int
	for _, job := range q.jobs {
		if len(jobs) > 0 && (commandCount+job.commandCount > maxBatchCommands || sizeBytes+job.sizeBytes > maxBatchBytes) {
			break
		}
		dequeuedCount++
		q.sizeBytes -= job.sizeBytes
		if !job.isClaimed.Swap(true) {
			jobs = append(jobs, job)
			commandCount += job.commandCount
			sizeBytes += job.sizeBytes
		}
	}
	q.jobs = slices.Delete(q.jobs, 0, dequeuedCount)
	return jobs
}

func completeJobs(jobs []*job, err error) {
	for _, job := range jobs {
		job.err = err
		close(job.done)
	}
}

func sendSignal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
