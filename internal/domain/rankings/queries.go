package rankings

// The SQL of counters is in counterstore.
const whereExpired = `WHERE expires_at <= $1`
