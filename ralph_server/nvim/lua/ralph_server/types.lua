---@meta
-- The parts of the protocol that the plugin reads. A null field is an absent one.

---@class ralph.Finding
---@field message string
---@field name? string
---@field path? string
---@field file? string
---@field line? integer
---@field column? integer

---@class ralph.Check
---@field command string
---@field passed boolean
---@field output? string Only in rounds.
---@field findings? ralph.Finding[] Only in rounds.

---@class ralph.Permission
---@field id string
---@field title string

---@class ralph.Ask
---@field field string
---@field prompt string
---@field kind string
---@field proposed string[]

---@class ralph.Step
---@field id string
---@field title string
---@field request? string
---@field params table
---@field asks ralph.Ask[]

---@class ralph.Need
---@field item? string
---@field title string
---@field kind string
---@field why string
---@field question? string
---@field steps ralph.Step[]

--- An idle one has no `runId`, `workdir` or `startedAt`.
---@class ralph.Status
---@field runId string
---@field workspace string
---@field workdir string
---@field startedAt number
---@field endedAt? number
---@field branch? string
---@field discarded boolean
---@field cleared boolean
---@field state string
---@field reason? string
---@field verified boolean
---@field proof? table
---@field summary string
---@field headline string
---@field severity 'ok'|'info'|'warning'|'error'
---@field detail string
---@field message string
---@field warnings string[]
---@field title string
---@field file? string
---@field phase? string
---@field round integer
---@field undoneTo? integer
---@field item? table
---@field checks ralph.Check[]
---@field question? string
---@field permission? ralph.Permission
---@field review? { files: string[] }
---@field needsYou ralph.Need[]
---@field steps ralph.Step[]
---@field undeliveredNote string
---@field holder? string
---@field detached boolean

---@class ralph.EventNotice
---@field runId string
---@field workspace string
---@field event { type: string, seq: integer }
---@field log string

---@class ralph.Item
---@field id string
---@field title string
---@field state string

---@class ralph.Round
---@field round integer
---@field item? string
---@field at? number
---@field undone boolean
---@field summary string
---@field files string[]
---@field checks ralph.Check[]
---@field objections ralph.Finding[]
---@field detailed boolean
---@field best boolean
---@field current boolean

---@class ralph.FileDiff
---@field path string
---@field change string
---@field before? string
---@field after? string
---@field omitted? string

---@class ralph.Reviewing
---@field runId string
---@field item? string
---@field markdown string
---@field files ralph.FileDiff[]
---@field onDisk boolean
---@field steps ralph.Step[]

---@class ralph.ErrorData
---@field setting? string
---@field inSettings? boolean
---@field key? string
---@field file? string
---@field line? integer
---@field retry? { title: string, params: table }
