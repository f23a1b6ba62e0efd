version: "2"

run:
  build-tags: [slow]

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - misspell
    - nolintlint
    - revive
    - unconvert
    - wastedassign
  settings:
    errcheck:
      exclude-functions:
        - (io.Closer).Close
        - (*os.File).Close
        - (net.Listener).Close
        - (net.Conn).Close
        - (*github.com/throng/throng/internal/transport/httpconn.conn).Close
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
    # Imports point one way: cmd → server → transport → operation → domain → storage.
    # Each rule lists the packages of this module that its files may import, by prefix.
    depguard:
      rules:
        leaves:
          files: ["**/wire/*.go", "**/internal/{problem,varint,prefetch,transport/httpconn}/*.go", "!$test"]
          list-mode: lax
          deny: &this-module
            - pkg: github.com/throng/throng
              desc: imports point one way; see docs/architecture.md
        client:
          files: ["**/client/*.go", "!$test"]
          list-mode: lax
          deny: *this-module
          allow:
            - github.com/throng/throng/wire
        shared:
          files: ["**/internal/{auth,cursor,jsonenc,validate}/*.go", "!$test"]
          list-mode: lax
          deny: *this-module
          allow:
            - github.com/throng/throng/internal/cursor
            - github.com/throng/throng/internal/problem
            - github.com/throng/throng/internal/storage/cache
            - github.com/throng/throng/internal/validate
            - github.com/throng/throng/internal/varint
            - github.com/throng/throng/wire
        storage:
          files: ["**/internal/storage/**", "!$test"]
          list-mode: lax
          deny: *this-module
          allow:
            - github.com/throng/throng/internal/cursor
            - github.com/throng/throng/internal/problem
            - github.com/throng/throng/internal/storage
            - github.com/throng/throng/internal/varint
        in-memory:
          files: ["**/internal/domain/*/{geoindex,hours,ranktree,stringtable,decay}/*.go", "!$test"]
          list-mode: lax
          deny: *this-module
          allow:
            - github.com/throng/throng/internal/domain/rankings/stringtable
            - github.com/throng/throng/internal/prefetch
        feed:
          files: ["**/internal/domain/feed/**", "!$test"]
          list-mode: lax
          deny: *this-module
          allow:
            - github.com/throng/throng/internal/domain/feed
            - github.com/throng/throng/internal/cursor
            - github.com/throng/throng/internal/jsonenc
            - github.com/throng/throng/internal/prefetch
            - github.com/throng/throng/internal/problem
            - github.com/throng/throng/internal/storage
            - github.com/throng/throng/internal/validate
            - github.com/throng/throng/internal/varint
            - github.com/throng/throng/wire
        places:
          files: ["**/internal/domain/places/**", "!$test"]
          list-mode: lax
          deny: *this-module
          allow:
            - github.com/throng/throng/internal/domain/places
            - github.com/throng/throng/internal/cursor
            - github.com/throng/throng/internal/jsonenc
            - github.com/throng/throng/internal/prefetch
            - github.com/throng/throng/internal/problem
            - github.com/throng/throng/internal/storage
            - github.com/throng/throng/internal/validate
            - github.com/throng/throng/internal/varint
            - github.com/throng/throng/wire
        drops:
          files: ["**/internal/domain/drops/**", "!$test"]
          list-mode: lax
          deny: *this-module
          allow:
            - github.com/throng/throng/internal/domain/drops
            - github.com/throng/throng/internal/cursor
            - github.com/throng/throng/internal/jsonenc
            - github.com/throng/throng/internal/prefetch
            - github.com/throng/throng/internal/problem
            - github.com/throng/throng/internal/storage
            - github.com/throng/throng/internal/validate
            - github.com/throng/throng/internal/varint
            - github.com/throng/throng/wire
        rankings:
          files: ["**/internal/domain/rankings/**", "!$test"]
          list-mode: lax
          deny: *this-module
          allow:
            - github.com/throng/throng/internal/domain/rankings
            - github.com/throng/throng/internal/cursor
            - github.com/throng/throng/internal/jsonenc
            - github.com/throng/throng/internal/prefetch
            - github.com/throng/throng/internal/problem
            - github.com/throng/throng/internal/storage
            - github.com/throng/throng/internal/validate
            - github.com/throng/throng/internal/varint
            - github.com/throng/throng/wire
        operation:
          files: ["**/internal/operation/**", "!$test"]
          list-mode: lax
          deny: *this-module
          allow:
            - github.com/throng/throng/internal/auth
            - github.com/throng/throng/internal/domain
            - github.com/throng/throng/internal/jsonenc
            - github.com/throng/throng/internal/problem
            - github.com/throng/throng/internal/storage/journal
            - github.com/throng/throng/internal/validate
            - github.com/throng/throng/wire
        transport:
          files: ["**/internal/transport/**", "!$test"]
          list-mode: lax
          deny: *this-module
          allow:
            - github.com/throng/throng/internal/auth
            - github.com/throng/throng/internal/console
            - github.com/throng/throng/internal/operation
            - github.com/throng/throng/internal/problem
            - github.com/throng/throng/internal/transport
            - github.com/throng/throng/wire
        server:
          files: ["**/internal/server/*.go", "!$test"]
          list-mode: lax
          deny: *this-module
          allow:
            - github.com/throng/throng/internal/auth
            - github.com/throng/throng/internal/domain
            - github.com/throng/throng/internal/operation
            - github.com/throng/throng/internal/storage
            - github.com/throng/throng/internal/transport
        # These reach data only through the client. The importer also calls the domains' validation.
        api-tools:
          files: ["**/internal/tool/{importer,exporter,demo}/**", "!$test"]
          list-mode: lax
          deny: *this-module
          allow:
            - github.com/throng/throng/client
            - github.com/throng/throng/internal/domain
            - github.com/throng/throng/internal/jsonenc
            - github.com/throng/throng/internal/problem
            - github.com/throng/throng/internal/tool
            - github.com/throng/throng/internal/validate
            - github.com/throng/throng/internal/varint
            - github.com/throng/throng/wire
        router:
          files: ["$all", "!**/internal/transport/httpapi/*.go"]
          list-mode: lax
          deny:
            - pkg: github.com/gofiber/fiber
              desc: only transport/httpapi imports the router
        openapi:
          files: ["$all", "!**/internal/transport/openapi/*.go"]
          list-mode: lax
          deny:
            - pkg: github.com/danielgtaylor/huma
              desc: only transport/openapi imports huma
        http:
          files: ["**/internal/**", "!**/internal/transport/**"]
          list-mode: lax
          deny:
            - pkg: github.com/valyala/fasthttp
              desc: the HTTP server belongs to internal/transport

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
