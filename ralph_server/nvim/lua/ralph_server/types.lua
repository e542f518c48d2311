---@meta
-- The parts of the protocol that the plugin reads. A null field is an absent one.

---@class ralph.Check
---@field command string
---@field passed boolean
---@field output? string Only in events.
---@field findings? { message: string, path?: string }[] Only in events.

---@class ralph.Permission
---@field id string
---@field title string

---@class ralph.Status
---@field runId? string
---@field workspace string
---@field state string
---@field reason? string
---@field verified boolean
---@field summary string
---@field detail string
---@field message string
---@field warnings string[]
---@field objective string
---@field file? string
---@field phase? string
---@field turn integer
---@field round integer
---@field bestRound? integer
---@field checks ralph.Check[]
---@field question? string
---@field permission? ralph.Permission
---@field review? { files: string[] }
---@field holder? string

---@class ralph.EventNotice
---@field runId string
---@field workspace string
---@field event { type: string, seq: integer, results?: ralph.Check[] }
---@field log string

---@class ralph.Round
---@field round integer
---@field files string[]
---@field failing? integer
---@field best boolean

---@class ralph.FileDiff
---@field path string
---@field change string
---@field before? string
---@field after? string
---@field omitted? string

---@class ralph.Undo
---@field runId string
---@field restored string[]
---@field deleted string[]
---@field conflicts string[]
