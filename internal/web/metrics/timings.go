// Package metrics serves what monitoring systems read: Spindle's own /metrics for Prometheus, and Hadoop's /jmx and
// /prom.
package metrics

import (
	"net/http"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	dto "github.com/prometheus/client_model/go"

	"github.com/spindle-yarn/spindle/internal/stopwatch"
	"github.com/spindle-yarn/spindle/internal/web/site"
)

// Each bucket of a histogram reaches bucketFactor times as far as the one before it.
const (
	bucketFactor = 4
	bucketCount  = 11
)

// Timings keeps one daemon's durations. Everything else is read from the daemon when it is asked for.
type Timings struct {
	// histograms is indexed by stopwatch.Timed.
	histograms []*prometheus.HistogramVec
	// latest is indexed in the same way. Finding a series by its label costs more than adding to it, and most
	// durations go where the last one went.
	latest   []atomic.Pointer[series]
	counters []prometheus.Collector
}

// series is the part of a histogram that has one value of its label.
type series struct {
	detail string
	prometheus.Observer
}

// NewTimings has no durations yet.
func NewTimings() *Timings {
	// Prometheus does not show a label that is always empty, so this one is for the histograms that need none.
	const unused = "detail"
	histograms := []*prometheus.HistogramVec{
		stopwatch.Call: newHistogram("rpc", "method", 16*time.Microsecond,
			"Time to answer a call."),
		stopwatch.LockHold: newHistogram("scheduler_turn", unused, time.Microsecond,
			"Time for which one caller holds the scheduler."),
		stopwatch.Placement: newHistogram("master_placement", unused, 4*time.Millisecond,
			"Time from an attempt's start until its master has a container."),
		stopwatch.Launch: newHistogram("master_launch", unused, time.Millisecond,
			"Time to hand a master to its node."),
		stopwatch.Register: newHistogram("master_registration", unused, 4*time.Millisecond,
			"Time from a master's launch until it has registered."),
		stopwatch.Write: newHistogram("store_write", unused, 64*time.Microsecond,
			"Time of one commit to the store."),
		stopwatch.Fetch: newHistogram("localization", "outcome", time.Millisecond,
			"Time until a container has a file that it needs."),
		stopwatch.Start: newHistogram("container_preparation", unused, time.Millisecond,
			"Time from a container's arrival until it is ready to run."),
	}
	return &Timings{histograms: histograms, latest: make([]atomic.Pointer[series], len(histograms))}
}

func newHistogram(name, label string, firstBucket time.Duration, help string) *prometheus.HistogramVec {
	return prometheus.NewHistogramVec(prometheus.HistogramOpts{
		Name:    "spindle_" + name + "_seconds",
		Help:    help,
		Buckets: prometheus.ExponentialBuckets(firstBucket.Seconds(), bucketFactor, bucketCount),
	}, []string{label})
}

// Count adds a counter that read gives at each scrape. It must be called before the routes are made.
func (t *Timings) Count(name, help string, read func() int64) {
	t.counters = append(t.counters, scraped(func(s sink) { s.counter(name, help, read()) }))
}

// Gauge is Count for a value that may also fall.
func (t *Timings) Gauge(name, help string, read func() int64) {
	t.counters = append(t.counters, scraped(func(s sink) { s.gauge(name, help, read()) }))
}

// Take is a stopwatch.Stopwatch.
func (t *Timings) Take(what stopwatch.Timed, detail string, took time.Duration) {
	latest := t.latest[what].Load()
	if latest == nil || latest.detail != detail {
		latest = &series{detail: detail, Observer: t.histograms[what].WithLabelValues(detail)}
		t.latest[what].Store(latest)
	}
	latest.Observe(took.Seconds())
}

// rate gives the two attributes of Hadoop's MutableRate: a count, and a mean in milliseconds. Unlike Hadoop's, the
// mean is of all durations since the start.
func (t *Timings) rate(name string, what stopwatch.Timed, details ...string) attributes {
	var count uint64
	var seconds float64
	for _, detail := range details {
		var metric dto.Metric
		_ = t.histograms[what].WithLabelValues(detail).(prometheus.Metric).Write(&metric)
		count += metric.GetHistogram().GetSampleCount()
		seconds += metric.GetHistogram().GetSampleSum()
	}
	mean := 1000 * seconds / float64(max(count, 1))
	return attributes{{name + "NumOps", count}, {name + "AvgTime", site.Decimal(mean)}}
}

func (t *Timings) route(routes *http.ServeMux, own scraped, beans func() []bean) {
	all := []prometheus.Collector{
		own,
		scraped(sink.buildInfo),
		scraped(sink.connections),
		collectors.NewGoCollector(),
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
	}
	all = append(all, t.counters...)
	for _, histogram := range t.histograms {
		all = append(all, histogram)
	}
	routes.Handle("GET /metrics", exposition(all...))
	routes.Handle("GET /prom", exposition(asProm(beans)))
	routes.HandleFunc("GET /jmx", func(w http.ResponseWriter, r *http.Request) { answerJMX(w, r, beans()) })
}
