// Package decay is the arithmetic of exponentially decayed counts, from which trending scores are computed.
//
// A decayed count is the sum of count * 2^((eventTime - epochStart) / halfLife). An epoch is one half-life long, so
// rescaling to another epoch multiplies by a power of two and adds no rounding error.
package decay

import "math"

const (
	// Rescale flushes to 0 or clamps outside these magnitudes, so that a score neither underflows nor overflows.
	minMagnitude = 0x1p-900
	maxMagnitude = 0x1p1016
	// A sum below this fraction of its operands is the rounding error of a refund.
	cancellationThreshold = 1e-12
)

// HalfLife is a duration in microseconds.
type HalfLife int64

// GetEpoch returns the index of the half-life interval that contains the Unix time micros.
func (h HalfLife) GetEpoch(micros int64) int64 {
	epoch := micros / int64(h)
	if micros%int64(h) < 0 {
		epoch--
	}
	return epoch
}

// GetFactor returns the decayed count, relative to epoch, of one event at the Unix time micros.
func (h HalfLife) GetFactor(micros, epoch int64) float64 {
	eventEpoch := h.GetEpoch(micros)
	return Rescale(math.Exp2(float64(micros-eventEpoch*int64(h))/float64(h)), eventEpoch, epoch)
}

// Rescale converts a decayed count from one epoch to another.
func Rescale(count float64, fromEpoch, toEpoch int64) float64 {
	if fromEpoch == toEpoch || count == 0 {
		return count
	}
	count = math.Ldexp(count, int(min(max(fromEpoch-toEpoch, -4096), 4096)))
	if math.Abs(count) < minMagnitude {
		return 0
	}
	return min(max(count, -maxMagnitude), maxMagnitude)
}

// Add returns a+b, or 0 if they nearly cancel, so that a refund cancels its event in any order of summation.
func Add(a, b float64) float64 {
	sum := a + b
	if math.Abs(sum) > cancellationThreshold*math.Abs(a) {
		return sum
	}
	return 0
}

// Round keeps 11 significant digits. The low bits of a sum depend on the order of summation, which differs between
// items and between nodes, so they would break ties and move items across a cursor.
func Round(score float64) float64 {
	const lowBits = 1<<16 - 1
	return math.Float64frombits((math.Float64bits(score) + lowBits/2) &^ lowBits)
}
