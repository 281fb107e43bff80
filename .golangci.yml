version: "2"

run:
  build-tags: [peers]

formatters:
  enable: [gofmt]

linters:
  default: standard
  enable:
    - depguard
    - errorlint
    - forbidigo
    - funlen
    - gocognit
    - gocritic
    - lll
    - misspell
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - unparam
  exclusions:
    presets: [std-error-handling]
    rules:
      - linters: [forbidigo]
        path-except: internal/(acl|constraint|cost|federation/(policy|split)|history/postmortem|replay/model|rm/(attributes|cluster|commit|event|impact|labels|mutation|queues|report|reserve|sched))/
      - linters: [forbidigo]
        path: _test\.go
      # A test's length is mostly its table of cases.
      - linters: [funlen]
        path: _test\.go
  settings:
    errcheck:
      exclude-functions: [syscall.Close]
    lll:
      line-length: 120
      tab-width: 4
    funlen:
      lines: 70
      statements: 50
    gocognit:
      min-complexity: 25
    staticcheck:
      # Some messages keep the capitals of Hadoop's, which tools look for.
      checks: [all, -ST1005, -ST1003, -ST1000]
    misspell:
      ignore-rules: [spelt, spoilt]
    revive:
      rules:
        - name: exported
          arguments: [disableStutteringCheck]
        - name: package-comments
        - name: context-as-argument
          arguments: [{allowTypesBefore: "*testing.T"}]
        - name: error-return
        - name: indent-error-flow
        - name: var-naming
    forbidigo:
      forbid:
        - pattern: ^time\.(Now|Since|Until|Sleep|After|AfterFunc|Tick|NewTimer|NewTicker)$
          msg: a pure package is told the time
    # The floors of docs/architecture.md. Imports run downwards only, so each rule denies the module, and allows the
    # floors below back. test/structure checks that no folders import each other.
    depguard:
      rules:
        yarn:
          files: ["**/yarn/*.go", "!$test"]
          list-mode: strict
          allow: [$gostd]
        conf:
          files: ["**/internal/conf/*.go", "!$test"]
          deny: [{pkg: github.com/spindle-yarn/spindle, desc: conf knows none of its consumers}]
        ground:
          files: ["**/internal/{account,acl,certs,conf,constraint,cost,crash,credential,exitcode,hostname,javafmt,limit,logqueue,overcommit,pause,plaintext,rpcconf,script,stopwatch,units,version}/*.go", "!$test"]
          list-mode: lax
          deny: [{pkg: github.com/spindle-yarn/spindle}]
          allow:
            - github.com/spindle-yarn/spindle/yarn
            - github.com/spindle-yarn/spindle/internal/conf
            - github.com/spindle-yarn/spindle/internal/credential
        wire:
          files: ["**/internal/wire/**", "!$test"]
          list-mode: lax
          deny: [{pkg: github.com/spindle-yarn/spindle}]
          allow:
            - github.com/spindle-yarn/spindle/yarn
            - github.com/spindle-yarn/spindle/internal/acl
            - github.com/spindle-yarn/spindle/internal/constraint
            - github.com/spindle-yarn/spindle/internal/cost
            - github.com/spindle-yarn/spindle/internal/javafmt
            - github.com/spindle-yarn/spindle/internal/limit
            - github.com/spindle-yarn/spindle/internal/pause
            - github.com/spindle-yarn/spindle/internal/stopwatch
            - github.com/spindle-yarn/spindle/internal/units
            - github.com/spindle-yarn/spindle/internal/version
            - github.com/spindle-yarn/spindle/internal/wire/
        shared:
          files: ["**/internal/{auth,clientconf,dfs,federation,history,logs,rmclient,timelineclient,zookeeper}/**", "!$test"]
          list-mode: lax
          deny: [{pkg: github.com/spindle-yarn/spindle}]
          allow:
            - github.com/spindle-yarn/spindle/yarn
            - github.com/spindle-yarn/spindle/internal/account
            - github.com/spindle-yarn/spindle/internal/acl
            - github.com/spindle-yarn/spindle/internal/constraint
            - github.com/spindle-yarn/spindle/internal/cost
            - github.com/spindle-yarn/spindle/internal/certs
            - github.com/spindle-yarn/spindle/internal/conf
            - github.com/spindle-yarn/spindle/internal/credential
            - github.com/spindle-yarn/spindle/internal/exitcode
            - github.com/spindle-yarn/spindle/internal/hostname
            - github.com/spindle-yarn/spindle/internal/javafmt
            - github.com/spindle-yarn/spindle/internal/limit
            - github.com/spindle-yarn/spindle/internal/logqueue
            - github.com/spindle-yarn/spindle/internal/pause
            - github.com/spindle-yarn/spindle/internal/plaintext
            - github.com/spindle-yarn/spindle/internal/rpcconf
            - github.com/spindle-yarn/spindle/internal/stopwatch
            - github.com/spindle-yarn/spindle/internal/units
            - github.com/spindle-yarn/spindle/internal/version
            - github.com/spindle-yarn/spindle/internal/wire/
            - github.com/spindle-yarn/spindle/internal/auth
            - github.com/spindle-yarn/spindle/internal/clientconf
            - github.com/spindle-yarn/spindle/internal/dfs
            - github.com/spindle-yarn/spindle/internal/federation
            - github.com/spindle-yarn/spindle/internal/history
            - github.com/spindle-yarn/spindle/internal/logs
            - github.com/spindle-yarn/spindle/internal/zookeeper
            - github.com/spindle-yarn/spindle/internal/rmclient
        rm:
          files: ["**/internal/rm/**", "!$test"]
          list-mode: lax
          deny: [{pkg: github.com/spindle-yarn/spindle}]
          allow:
            - github.com/spindle-yarn/spindle/yarn
            - github.com/spindle-yarn/spindle/internal/account
            - github.com/spindle-yarn/spindle/internal/acl
            - github.com/spindle-yarn/spindle/internal/constraint
            - github.com/spindle-yarn/spindle/internal/cost
            - github.com/spindle-yarn/spindle/internal/certs
            - github.com/spindle-yarn/spindle/internal/conf
            - github.com/spindle-yarn/spindle/internal/credential
            - github.com/spindle-yarn/spindle/internal/crash
            - github.com/spindle-yarn/spindle/internal/exitcode
            - github.com/spindle-yarn/spindle/internal/hostname
            - github.com/spindle-yarn/spindle/internal/javafmt
            - github.com/spindle-yarn/spindle/internal/limit
            - github.com/spindle-yarn/spindle/internal/overcommit
            - github.com/spindle-yarn/spindle/internal/pause
            - github.com/spindle-yarn/spindle/internal/plaintext
            - github.com/spindle-yarn/spindle/internal/rpcconf
            - github.com/spindle-yarn/spindle/internal/script
            - github.com/spindle-yarn/spindle/internal/stopwatch
            - github.com/spindle-yarn/spindle/internal/units
            - github.com/spindle-yarn/spindle/internal/version
            - github.com/spindle-yarn/spindle/internal/wire/
            - github.com/spindle-yarn/spindle/internal/auth
            - github.com/spindle-yarn/spindle/internal/clientconf
            - github.com/spindle-yarn/spindle/internal/dfs
            - github.com/spindle-yarn/spindle/internal/federation
            - github.com/spindle-yarn/spindle/internal/history
            - github.com/spindle-yarn/spindle/internal/logs
            - github.com/spindle-yarn/spindle/internal/zookeeper
            - github.com/spindle-yarn/spindle/internal/rmclient
            - github.com/spindle-yarn/spindle/internal/timelineclient
            - github.com/spindle-yarn/spindle/internal/rm/
        nm:
          files: ["**/internal/nm/**", "!$test"]
          list-mode: lax
          deny: [{pkg: github.com/spindle-yarn/spindle}]
          allow:
            - github.com/spindle-yarn/spindle/yarn
            - github.com/spindle-yarn/spindle/internal/account
            - github.com/spindle-yarn/spindle/internal/acl
            - github.com/spindle-yarn/spindle/internal/constraint
            - github.com/spindle-yarn/spindle/internal/cost
            - github.com/spindle-yarn/spindle/internal/certs
            - github.com/spindle-yarn/spindle/internal/conf
            - github.com/spindle-yarn/spindle/internal/credential
            - github.com/spindle-yarn/spindle/internal/crash
            - github.com/spindle-yarn/spindle/internal/exitcode
            - github.com/spindle-yarn/spindle/internal/hostname
            - github.com/spindle-yarn/spindle/internal/javafmt
            - github.com/spindle-yarn/spindle/internal/limit
            - github.com/spindle-yarn/spindle/internal/overcommit
            - github.com/spindle-yarn/spindle/internal/pause
            - github.com/spindle-yarn/spindle/internal/plaintext
            - github.com/spindle-yarn/spindle/internal/rpcconf
            - github.com/spindle-yarn/spindle/internal/script
            - github.com/spindle-yarn/spindle/internal/stopwatch
            - github.com/spindle-yarn/spindle/internal/units
            - github.com/spindle-yarn/spindle/internal/version
            - github.com/spindle-yarn/spindle/internal/wire/
            - github.com/spindle-yarn/spindle/internal/auth
            - github.com/spindle-yarn/spindle/internal/clientconf
            - github.com/spindle-yarn/spindle/internal/dfs
            - github.com/spindle-yarn/spindle/internal/federation
            - github.com/spindle-yarn/spindle/internal/logs
            - github.com/spindle-yarn/spindle/internal/zookeeper
            - github.com/spindle-yarn/spindle/internal/rmclient
            - github.com/spindle-yarn/spindle/internal/timelineclient
            - github.com/spindle-yarn/spindle/internal/nm/
        web:
          files: ["**/internal/web/**", "!$test"]
          list-mode: lax
          deny: [{pkg: github.com/spindle-yarn/spindle}]
          allow:
            - github.com/spindle-yarn/spindle/yarn
            - github.com/spindle-yarn/spindle/internal/account
            - github.com/spindle-yarn/spindle/internal/acl
            - github.com/spindle-yarn/spindle/internal/constraint
            - github.com/spindle-yarn/spindle/internal/cost
            - github.com/spindle-yarn/spindle/internal/certs
            - github.com/spindle-yarn/spindle/internal/conf
            - github.com/spindle-yarn/spindle/internal/credential
            - github.com/spindle-yarn/spindle/internal/exitcode
            - github.com/spindle-yarn/spindle/internal/javafmt
            - github.com/spindle-yarn/spindle/internal/limit
            - github.com/spindle-yarn/spindle/internal/pause
            - github.com/spindle-yarn/spindle/internal/plaintext
            - github.com/spindle-yarn/spindle/internal/rpcconf
            - github.com/spindle-yarn/spindle/internal/stopwatch
            - github.com/spindle-yarn/spindle/internal/units
            - github.com/spindle-yarn/spindle/internal/version
            - github.com/spindle-yarn/spindle/internal/wire/
            - github.com/spindle-yarn/spindle/internal/auth
            - github.com/spindle-yarn/spindle/internal/clientconf
            - github.com/spindle-yarn/spindle/internal/dfs
            - github.com/spindle-yarn/spindle/internal/federation
            - github.com/spindle-yarn/spindle/internal/history
            - github.com/spindle-yarn/spindle/internal/logs
            - github.com/spindle-yarn/spindle/internal/rmclient
            - github.com/spindle-yarn/spindle/internal/rm/report
            - github.com/spindle-yarn/spindle/internal/nm/nodestatus
            - github.com/spindle-yarn/spindle/internal/web/
        timeline:
          files: ["**/internal/timeline/**", "!$test"]
          list-mode: lax
          deny:
            - {pkg: github.com/spindle-yarn/spindle/internal/rm/}
            - {pkg: github.com/spindle-yarn/spindle/internal/rm$}
            - {pkg: github.com/spindle-yarn/spindle/internal/nm}
            - {pkg: github.com/spindle-yarn/spindle/internal/web}
            - {pkg: github.com/spindle-yarn/spindle/internal/settings}
            - {pkg: github.com/spindle-yarn/spindle/internal/daemon}
            - {pkg: github.com/spindle-yarn/spindle/client}
          allow: [github.com/spindle-yarn/spindle/internal/rm/tokens]
        jobhistory:
          files: ["**/internal/{jobhistory,sharedcache}/**", "!$test"]
          list-mode: lax
          deny:
            - {pkg: github.com/spindle-yarn/spindle/internal/rm/}
            - {pkg: github.com/spindle-yarn/spindle/internal/rm$}
            - {pkg: github.com/spindle-yarn/spindle/internal/nm}
            - {pkg: github.com/spindle-yarn/spindle/internal/web}
            - {pkg: github.com/spindle-yarn/spindle/internal/settings}
            - {pkg: github.com/spindle-yarn/spindle/internal/daemon}
            - {pkg: github.com/spindle-yarn/spindle/client}
          allow:
            - github.com/spindle-yarn/spindle/internal/rm/store
            - github.com/spindle-yarn/spindle/internal/rm/tokens
        router:
          files: ["**/internal/router/**", "!$test"]
          list-mode: lax
          deny:
            - {pkg: github.com/spindle-yarn/spindle/internal/rm/}
            - {pkg: github.com/spindle-yarn/spindle/internal/rm$}
            - {pkg: github.com/spindle-yarn/spindle/internal/nm}
            - {pkg: github.com/spindle-yarn/spindle/internal/web}
            - {pkg: github.com/spindle-yarn/spindle/internal/settings}
            - {pkg: github.com/spindle-yarn/spindle/internal/daemon}
            - {pkg: github.com/spindle-yarn/spindle/client}
          allow: [github.com/spindle-yarn/spindle/internal/rm/tokens]
        tools:
          files: ["**/client/*.go", "**/internal/{bench,logview,operate,run}/**", "!$test"]
          list-mode: lax
          deny: [{pkg: github.com/spindle-yarn/spindle}]
          allow:
            - github.com/spindle-yarn/spindle/yarn
            - github.com/spindle-yarn/spindle/internal/account
            - github.com/spindle-yarn/spindle/internal/acl
            - github.com/spindle-yarn/spindle/internal/constraint
            - github.com/spindle-yarn/spindle/internal/cost
            - github.com/spindle-yarn/spindle/internal/certs
            - github.com/spindle-yarn/spindle/internal/conf
            - github.com/spindle-yarn/spindle/internal/credential
            - github.com/spindle-yarn/spindle/internal/exitcode
            - github.com/spindle-yarn/spindle/internal/javafmt
            - github.com/spindle-yarn/spindle/internal/limit
            - github.com/spindle-yarn/spindle/internal/overcommit
            - github.com/spindle-yarn/spindle/internal/pause
            - github.com/spindle-yarn/spindle/internal/plaintext
            - github.com/spindle-yarn/spindle/internal/rpcconf
            - github.com/spindle-yarn/spindle/internal/stopwatch
            - github.com/spindle-yarn/spindle/internal/units
            - github.com/spindle-yarn/spindle/internal/version
            - github.com/spindle-yarn/spindle/internal/wire/
            - github.com/spindle-yarn/spindle/internal/auth
            - github.com/spindle-yarn/spindle/internal/clientconf
            - github.com/spindle-yarn/spindle/internal/dfs
            - github.com/spindle-yarn/spindle/internal/federation
            - github.com/spindle-yarn/spindle/internal/history/past
            - github.com/spindle-yarn/spindle/internal/logs
            - github.com/spindle-yarn/spindle/internal/rmclient
            - github.com/spindle-yarn/spindle/internal/logview
            - github.com/spindle-yarn/spindle/client
        replay:
          files: ["**/internal/replay/**", "!$test"]
          deny:
            - {pkg: github.com/spindle-yarn/spindle/internal/nm}
            - {pkg: github.com/spindle-yarn/spindle/internal/web}
            - {pkg: github.com/spindle-yarn/spindle/internal/daemon}
            - {pkg: github.com/spindle-yarn/spindle/internal/cli$}
        generated:
          files: ["!**/internal/wire/**", "!$test"]
          deny: [{pkg: github.com/spindle-yarn/spindle/internal/wire/pb, desc: generated messages stay within wire}]
        supervisor:
          files: ["**/internal/nm/proc/supervisor/*.go", "!$test"]
          list-mode: strict
          allow: [strconv$, syscall$, time$]
        pure:
          files: ["**/internal/{acl,constraint,cost,overcommit,federation/policy,federation/split,history/postmortem,replay/model,rm/attributes,rm/cluster,rm/commit,rm/event,rm/impact,rm/labels,rm/mutation,rm/queues,rm/report,rm/reserve,rm/sched,sharedcache/index}/*.go", "!$test"]
          deny: [{pkg: os}, {pkg: sync}, {pkg: context}, {pkg: log}, {pkg: math/rand}, {pkg: crypto/rand}]
