package counterstore

import "fmt"

const (
	whereRanking       = `WHERE ranking = $1`
	whereDeleted       = `WHERE deleted = 1`
	whereUnflushed     = `WHERE written > folded`
	wherePendingBefore = `WHERE ranking = $1 AND start < $2 ORDER BY start`
	whereFirstPages    = `WHERE ranking = $1 AND tier = $2 ORDER BY first_key LIMIT $3`
	whereDaysBefore    = `WHERE ranking = $1 AND prefix < $2 AND tier = $3`

	sumBacklogSQL       = `SELECT CAST(sum(written - folded) AS BIGINT) FROM rankings_ledgers`
	countPagesSQL       = `SELECT count(*) FROM rankings_pages WHERE ranking = $1 AND tier = $2`
	selectTimestampSQL  = `SELECT stamp FROM rankings_pending WHERE ranking = $1 AND start = $2`
	deletePendingSQL    = `DELETE FROM rankings_pending WHERE ranking = $1 AND start < $2`
	selectTombstonesSQL = `
		SELECT forget, start FROM rankings_pending WHERE ranking = $1 AND start < $2 AND forget <> '' ORDER BY start`

	// selectItemPagesSQL returns, for each day of each level, the page that would contain the key prefix day || $1.
	selectItemPagesSQL = `
		SELECT d.prefix, (
			SELECT cells FROM rankings_pages p WHERE p.ranking = $2 AND p.tier = d.tier AND p.first_key <= d.prefix || $1
			ORDER BY p.first_key DESC LIMIT 1
		) AS cells
		FROM rankings_days d WHERE d.ranking = $2 AND d.prefix >= $3 AND d.prefix <= $4 ORDER BY d.prefix LIMIT $5`
)

var (
	fromLevelPages    = ` FROM rankings_pages p WHERE ` + matchPagesFrom("$2", "$1", "$3") + ` ORDER BY first_key LIMIT $4`
	selectPageKeysSQL = `SELECT first_key` + fromLevelPages
	selectPagesSQL    = `SELECT first_key, cells` + fromLevelPages

	// selectGroupPagesSQL returns, for each day of each level, the pages with keys from day || $1 up to day || $2.
	// CROSS JOIN fixes the join order in SQLite.
	selectGroupPagesSQL = `
		SELECT d.prefix, p.cells FROM rankings_days d CROSS JOIN rankings_pages p
		WHERE d.ranking = $3 AND d.prefix >= $4 AND d.prefix <= $5
		AND ` + matchPagesFrom("$3", "d.tier", "d.prefix || $1") + ` AND p.first_key < d.prefix || $2`
)

// matchPagesFrom returns the condition for the pages p of a level, starting at the page that contains key.
func matchPagesFrom(ranking, level, key string) string {
	return fmt.Sprintf(`p.ranking = %[1]s AND p.tier = %[2]s AND p.first_key >= coalesce((
		SELECT first_key FROM rankings_pages WHERE ranking = %[1]s AND tier = %[2]s AND first_key <= %[3]s
		ORDER BY first_key DESC LIMIT 1), '')`, ranking, level, key)
}
