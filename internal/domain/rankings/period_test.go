package rankings

import (
	"testing"
	"time"

	"github.com/throng/throng/internal/testkit"
)

func TestDayStartIsFirstInstantAcrossZoneTransitions(t *testing.T) {
	// Midnight is skipped in the first two and repeated in the next two; Lord Howe shifts by half an hour.
	for _, zoneName := range []string{
		"America/Santiago", "Asia/Beirut", "America/Havana", "Atlantic/Azores", "Australia/Lord_Howe", "Asia/Seoul", "UTC",
	} {
		zone, err := time.LoadLocation(zoneName)
		testkit.RequireNoError(t, err)
		date := ""
		for instant := time.Date(2023, 12, 31, 0, 0, 0, 0, zone); instant.Year() < 2027; instant = instant.Add(30 * time.Minute) {
			today := instant.Format(time.DateOnly)
			if today > date {
				date = today
				d := toDay(instant.UnixMicro(), zone)
				if toDate(d).Format(time.DateOnly) != date || !getDayStart(d, zone).Equal(instant) {
					t.Fatalf("%s: expected day %s to start at %v, got day %v at %v",
						zoneName, date, instant, toDate(d), getDayStart(d, zone))
				}
			}
		}
	}
}
