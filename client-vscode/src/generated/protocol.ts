// Generated from protocol/schema.json by `make vscode-generate`. Do not edit.

export const PROTOCOL_VERSION = 1;

export const SETTING_KEYS = [
  "agent",
  "fallback",
  "reviewer",
  "baseUrl",
  "prices",
  "flow",
  "executionMode",
  "maxTurns",
  "maxIterations",
  "verify.commands",
  "verify.runOnEachIteration",
  "verify.runBeforeCompletion",
  "verify.repeat",
  "verify.timeoutSeconds",
  "verify.testReports",
  "verify.reports",
  "verify.failingFirst",
  "completionPromise",
  "budget.hours",
  "budget.outputTokens",
  "budget.dollars",
  "budget.grace",
  "permissions",
  "allow",
  "sandbox",
  "sandboxWrite",
  "passEnv",
  "protect",
  "unprotect",
  "prove",
  "requireProof",
  "review",
  "testsFirst",
  "approveTests",
  "hiddenTests",
  "tolerate",
  "tolerateFailing",
  "oldFailures",
  "worktree",
  "commit",
  "branch",
  "hooks",
  "signoff",
  "jobs",
  "checkJobs",
  "attempts",
  "race",
  "setup",
  "roundTimeoutSeconds",
  "permissionTimeoutSeconds",
  "detach",
  "notify",
];

/**
 * What a run is for. Each kind has a driver in `runner`.
 */
export type RunKind = "goal" | "plan" | "draft" | "verify" | "apply" | "merge";

export interface Protocol {
  requests: {
    "ralph/start": {
      params: Spec;
      result: Status;
    };
    "ralph/goal": {
      params: GoalParams;
      result: Status;
    };
    "ralph/offer": {
      params: Spec;
      result: Status;
    };
    "ralph/init": {
      params: InitParams;
      result: Init;
    };
    "ralph/status": {
      params: StatusParams;
      result: Status;
    };
    "ralph/pause": {
      params: RunParams;
      result: Status;
    };
    "ralph/resume": {
      params: ResumeParams;
      result: Status;
    };
    "ralph/detach": {
      params: RunParams;
      result: Status;
    };
    "ralph/attach": {
      params: RunParams;
      result: Status;
    };
    "ralph/clear": {
      params: RunParams;
      result: Status;
    };
    "ralph/accept": {
      params: ItemParams;
      result: Status;
    };
    "ralph/skip": {
      params: SkipParams;
      result: Status;
    };
    "ralph/plan": {
      params: PlanParams;
      result: Status;
    };
    "ralph/steer": {
      params: SteerParams;
      result: Status;
    };
    "ralph/answer": {
      params: AnswerParams;
      result: Status;
    };
    "ralph/runs": {
      params: WorkspaceParams;
      result: Runs;
    };
    "ralph/events": {
      params: EventsParams;
      result: Events;
    };
    "ralph/report": {
      params: RunParams;
      result: Report;
    };
    "ralph/verify": {
      params: VerifyParams;
      result: Report;
    };
    "ralph/rounds": {
      params: RoundsParams;
      result: Rounds;
    };
    "ralph/output": {
      params: OutputParams;
      result: Output;
    };
    "ralph/review": {
      params: ItemParams;
      result: Reviewing;
    };
    "ralph/parse": {
      params: ParseParams;
      result: Parsed;
    };
    "ralph/keys": {
      params: KeysParams;
      result: Keys;
    };
    "ralph/diff": {
      params: DiffParams;
      result: Diff;
    };
    "ralph/undo": {
      params: UndoParams;
      result: Undo;
    };
    "ralph/recheck": {
      params: RunParams;
      result: Status;
    };
    "ralph/sync": {
      params: SyncParams;
      result: Status;
    };
    "ralph/apply": {
      params: ApplyParams;
      result: Apply;
    };
    "ralph/discard": {
      params: DiscardParams;
      result: Discard;
    };
    "ralph/options": {
      params: WorkspaceParams;
      result: Options;
    };
  };
  notifications: {
    "ralph/didChangeStatus": Status;
    "ralph/event": EventNotice;
  };
  settings: SettingsInput;
  errorData: ErrorData;
}
/**
 * Everything that defines a run. Every field is optional, but a run needs an objective or a
 * file.
 */
export interface Spec {
  /**
   * Who does the work: backend[/model[:effort]]. Default: the first installed agent CLI.
   */
  agent?: string | CommandAgent | AcpAgent | null;
  /**
   * Agents that take over, in order, at a long usage limit, repeated failures or a stall.
   *
   * @maxItems 10
   */
  fallback?: (string | CommandAgent | AcpAgent)[];
  /**
   * Who reviews, with review or in the rlar flow. Default: the same as the agent.
   */
  reviewer?: string | CommandAgent | AcpAgent | null;
  /**
   * The built-in agent's endpoint. Default: the backend's environment variable.
   */
  baseUrl?: string | null;
  /**
   * Prices of the built-in agent's models, as MODEL=INPUT,OUTPUT in dollars a million tokens.
   */
  prices?: string[];
  /**
   * What the agent is sent each round, and in which conversation. Default: stateful_ralph.
   */
  flow?: ("stateful_ralph" | "ralph_loop" | "continue_loop" | "goal" | "rlar") | null;
  /**
   * fresh_context selects the ralph_loop flow. Default: reuse_context.
   */
  executionMode?: ("reuse_context" | "fresh_context") | null;
  /**
   * The outer limit: turns in a run. Default: 5 for /goal and run, 1 for ralph/start.
   */
  maxTurns?: number | "unlimited";
  /**
   * The inner limit: rounds in a turn.
   */
  maxIterations?: number;
  verify?: VerifyInput;
  /**
   * The text of the agent's claim. Setting it makes the claim required. Default: COMPLETE.
   */
  completionPromise?: string | null;
  budget?: BudgetInput;
  /**
   * ask: all but checks and harmless commands need your approval. auto: nothing does.
   */
  permissions?: "ask" | "auto";
  /**
   * Command prefixes that the agent may run without asking.
   */
  allow?: string[];
  /**
   * auto: agents and checks run in a sandbox wherever one works. on: refuse to run without.
   */
  sandbox?: "auto" | "on" | "off";
  /**
   * Files and folders that agents and checks may read and write, besides the usual ones.
   */
  sandboxWrite?: string[];
  /**
   * Variables that the checks get although they hold the agent's key.
   */
  passEnv?: string[];
  /**
   * Globs of further files that the test guard treats as tests.
   */
  protect?: string[];
  /**
   * Globs of files that the test guard leaves to the agent.
   */
  unprotect?: string[];
  /**
   * Run the new and changed tests on the starting source, to see whether they show the goal.
   */
  prove?: boolean;
  /**
   * Work whose goal no test or check shows ends in needs_review.
   */
  requireProof?: boolean;
  /**
   * Once all is green, the reviewer reads the task and the diff, and may send the work back.
   */
  review?: boolean;
  /**
   * A conversation of its own writes failing tests for the goal, and the run pauses for them.
   */
  testsFirst?: boolean;
  /**
   * With testsFirst: go on with the proposed tests without a pause.
   */
  approveTests?: boolean;
  /**
   * A folder outside the project, whose files are laid over the finished work and must pass.
   */
  hiddenTests?: string | null;
  /**
   * Tests that may go on failing, by id. A file or a function stands for all its tests.
   */
  tolerate?: string[];
  /**
   * Every test that fails before the first round may go on failing.
   */
  tolerateFailing?: boolean;
  /**
   * ask: you pick which of the tests that fail at the start may go on failing. tolerate: all may,
   * and you pick only if one seems to be the goal's. Those that the objective names must pass.
   */
  oldFailures?: "fix" | "ask" | "tolerate";
  /**
   * Work in a git worktree on a new branch. It implies commit.
   */
  worktree?: boolean;
  /**
   * Make a commit for each finished item or goal, on a new branch ralph/NAME.
   */
  commit?: boolean;
  /**
   * The name of the run's new branch. It implies commit. Default: ralph/ and the goal's words.
   */
  branch?: string | null;
  /**
   * Run the repository's pre-commit and commit-msg hooks on each commit.
   */
  hooks?: boolean;
  /**
   * Sign off each commit in your name, as git commit --signoff does.
   */
  signoff?: boolean;
  /**
   * How many of a plan's items agents work on at once. More than 1 implies worktree.
   */
  jobs?: number;
  /**
   * How many checks may run at once, as for suites that share a database. Default: one a job.
   */
  checkJobs?: number | null;
  /**
   * How many tries the agent makes at a goal at once. More than 1 implies worktree.
   */
  attempts?: number;
  /**
   * Further agents, each of which makes one try at the goal. It implies worktree.
   *
   * @maxItems 10
   */
  race?: (string | CommandAgent | AcpAgent)[];
  /**
   * A shell command to run in a new worktree, before the first checks.
   */
  setup?: string | null;
  /**
   * Seconds after which an agent call is ended. Default: 3600; none in the goal flow.
   */
  roundTimeoutSeconds?: number | null;
  /**
   * Seconds after which an unanswered permission prompt pauses the run, or parks its item.
   */
  permissionTimeoutSeconds?: number;
  /**
   * The run goes on when its editor or terminal closes.
   */
  detach?: boolean;
  /**
   * A shell command to run when the run ends or asks a permission. Its stdin is the Status.
   */
  notify?: string | null;
  /**
   * What the agent should achieve. Up to 4 MB; it reaches the agent unchanged.
   */
  objective?: string;
  /**
   * Take the objective, or a plan, from this file.
   */
  file?: string | null;
  /**
   * Treat the file as a prompt even if it holds a checklist.
   */
  plain?: boolean;
  /**
   * Work on only this item of the plan, by id.
   */
  item?: string | null;
  /**
   * The request's check runs only the goal's test, so the checks of the settings run too.
   */
  oneTest?: boolean;
  /**
   * The project folder, as a path or file URI. Default: the first folder, or the cwd.
   */
  workspace?: string | null;
}
/**
 * Any program: the prompt on stdin, the answer on stdout.
 */
export interface CommandAgent {
  /**
   * @minItems 1
   */
  command: string[];
}
/**
 * A program that speaks the Agent Client Protocol.
 */
export interface AcpAgent {
  /**
   * @minItems 1
   */
  acp: string[];
}
/**
 * The user's checks, which the server runs itself.
 */
export interface VerifyInput {
  /**
   * Shell commands that must exit 0. All run, in order, in the workspace.
   */
  commands?: string[];
  /**
   * Run the checks after every round. When false they run at the baseline and on a claim.
   */
  runOnEachIteration?: boolean;
  /**
   * No effect: a claim is always checked. It and runOnEachIteration cannot both be off.
   */
  runBeforeCompletion?: boolean;
  /**
   * Passes in a row needed to complete, for flaky suites.
   */
  repeat?: number;
  /**
   * Seconds after which a check counts as failed.
   */
  timeoutSeconds?: number;
  /**
   * Have test runners report each test. When false, exit codes alone judge the checks.
   */
  testReports?: boolean;
  /**
   * Globs of JUnit XML files that the checks write, for runners that have no reporter.
   */
  reports?: string[];
  /**
   * In a slow suite, run the failing tests' files first, and the rest only once they pass.
   */
  failingFirst?: boolean;
}
/**
 * One pool for every model call of a run. 0 lifts a cap.
 */
export interface BudgetInput {
  /**
   * Hours of active time. 0 is no cap.
   */
  hours?: number;
  /**
   * Output tokens, as a count. 0 is no cap.
   */
  outputTokens?: number;
  /**
   * US dollars. 0 is no cap.
   */
  dollars?: number;
  /**
   * How far past the token or dollar cap, as a fraction, a call may go before it is cut off.
   * null never cuts one off.
   */
  grace?: number | null;
}
/**
 * A run as it stands, or an idle workspace.
 */
export interface Status {
  runId: string | null;
  workspace: string;
  /**
   * The folder that the run works in: its worktree, or else the workspace.
   */
  workdir: string | null;
  /**
   * Where its commits go.
   */
  branch: string | null;
  /**
   * The branch that the run started from.
   */
  onto: string | null;
  /**
   * How many commits of `onto` its branch lacks. null if it has no branch, or git cannot tell.
   */
  behind: number | null;
  /**
   * `onto` has the work of its branch, also through a squash or a rebase.
   */
  merged: boolean;
  /**
   * Its worktree has been removed.
   */
  discarded: boolean;
  state:
    | "idle"
    | "active"
    | "complete"
    | "failed"
    | "budget_limited"
    | "stalled"
    | "needs_review"
    | "paused";
  reason:
    | (
        | "accepted"
        | "agent_error"
        | "auth"
        | "cap_unenforceable"
        | "check_error"
        | "checks_failed"
        | "conflict"
        | "internal"
        | "max_iterations"
        | "max_turns"
        | "hours"
        | "tokens"
        | "dollars"
        | "empty_rounds"
        | "no_progress"
        | "tests_changed"
        | "guard_inconclusive"
        | "dependencies_differ"
        | "commit_unverified"
        | "goal_not_shown"
        | "tests_proposed"
        | "user"
        | "editor_closed"
        | "crashed"
        | "needs_input"
        | "head_moved"
      )
    | null;
  /**
   * The tests that the run started with pass on the code that it ended with.
   */
  verified: boolean;
  /**
   * It is verified, and a test or a check that fails on the old code passes now. In a plan, that
   * holds for every item that the run finished. `proof.goal` names them.
   */
  goalShown: boolean;
  /**
   * What a complete run's result rests on.
   */
  evidence: ("fixed" | "still_passing" | "agent_tests" | "no_change" | "none") | null;
  /**
   * The starting tests, test by test, as of the latest whole run of the checks. Until the guard
   * has put them back, they are counted as they are today.
   */
  proof: Proof | null;
  /**
   * The agent said that it was done. A run can also complete on checks that turned green.
   */
  claimed: boolean;
  /**
   * One line for a status bar.
   */
  summary: string;
  /**
   * The result in a few words, with no counts.
   */
  headline: string;
  /**
   * For a colour. `warning` is an ending that is neither verified nor the user's choice.
   */
  severity: "ok" | "info" | "warning" | "error";
  /**
   * Why the run ended, and what to do next.
   */
  detail: string;
  /**
   * The gist of `detail`, for a notification.
   */
  cause: string;
  /**
   * The start or resume message.
   */
  message: string;
  warnings: string[];
  /**
   * The goal in a line, or the plan's name.
   */
  title: string;
  /**
   * Head and tail, if longer than 4,000 characters.
   */
  objective: string;
  file: string | null;
  /**
   * For `ralph/verify`, which has no agent: the commit that counts as the start.
   */
  base: string | null;
  /**
   * Who works now, which may be a fallback.
   */
  agent: string | null;
  flow: string | null;
  /**
   * The agent and the checks run in a sandbox.
   */
  sandbox: boolean;
  /**
   * Unix time.
   */
  startedAt: number | null;
  /**
   * Unix time at which it last worked; null while it is active.
   */
  endedAt: number | null;
  /**
   * The user has put it away. It needs nobody, and stays in the history.
   */
  cleared: boolean;
  /**
   * What an active run is doing.
   */
  phase: ("starting" | "agent" | "checks" | "guard" | "review" | "waiting" | "permission") | null;
  turn: number;
  maxTurns: number | "unlimited" | null;
  /**
   * The round's number within its turn.
   */
  iteration: number;
  maxIterations: number | null;
  /**
   * The round's number over the whole run.
   */
  round: number;
  /**
   * After an undo: the round whose end the files are at; 0 is the start.
   */
  undoneTo: number | null;
  /**
   * The first round that had the fewest failures; 0 is the start.
   */
  bestRound: number | null;
  spend: Spend;
  budget: Budget | null;
  /**
   * The latest results.
   */
  checks: CheckSummary[];
  /**
   * What the agent asks; answer with a resume message.
   */
  question: string | null;
  /**
   * A prompt that awaits `ralph/answer`.
   */
  permission: Permission | null;
  denied: string[];
  /**
   * Unix time at which a rate-limited call is retried.
   */
  waitingUntil: number | null;
  review: Review | null;
  item: ItemStatus | null;
  /**
   * The items that jobs work on or that wait to land, or else every attempt.
   */
  jobs: JobStatus[];
  /**
   * The titles of the parked items.
   */
  blockedItems: string[];
  /**
   * The run's own question, review or permission, then the first 50 parked items: questions,
   * reviews, permissions and failures.
   */
  needsYou: Need[];
  /**
   * All that can be done with the run, the likeliest first. A parked item has its own.
   */
  steps: Step[];
  /**
   * The user's messages that no prompt has carried yet.
   */
  undelivered: string[];
  /**
   * What `detail` says of those, for a client that cuts `detail` short.
   */
  undeliveredNote: string;
  /**
   * Who runs it, if that is another editor or terminal, or a detached run's own process.
   */
  holder: string | null;
  /**
   * It is active, and belongs to no editor or terminal. Any client may answer its prompts.
   */
  detached: boolean;
  /**
   * The phase in words. Empty while the run is starting, and once it has ended.
   */
  activity: string;
  /**
   * It has needs, or has stopped short and is not cleared.
   */
  needsUser: boolean;
  /**
   * For a tooltip: the goal, the checks, limits and spend.
   */
  overview: OverviewLine[];
}
/**
 * The starting tests and the new ones, counted.
 */
export interface Proof {
  /**
   * tests if a runner reported any, else exit_code.
   */
  basis: "tests" | "exit_code";
  /**
   * The user has accepted today's tests, so those are counted in place of the starting ones.
   */
  accepted: boolean;
  /**
   * The starting tests that must pass: passed, failed, missing and removed add up to this.
   */
  owed: number;
  /**
   * Those of them that did.
   */
  passed: number;
  /**
   * Starting tests that were allowed to go on failing, and pass.
   */
  mended: number;
  /**
   * Added tests that pass.
   */
  new: number;
  /**
   * The ids of the first 100 starting tests that failed.
   */
  failed: string[];
  failedCount: number;
  /**
   * The ids of the first 100 starting tests that neither passed nor failed.
   */
  missing: string[];
  missingCount: number;
  /**
   * The ids of the first 100 starting tests that today's tests no longer have, or skip.
   */
  removed: string[];
  removedCount: number;
  /**
   * The ids of the first 100 tests that failed and may do so.
   */
  tolerated: string[];
  toleratedCount: number;
  /**
   * The ids of the first 100 tests that failed and then passed on the same files.
   */
  flaky: string[];
  flakyCount: number;
  /**
   * New or changed tests that fail on the starting source; null if that was not tried.
   */
  proven: number | null;
  /**
   * What shows the goal. null until the guard has passed the work.
   */
  goal: GoalEvidence | null;
  /**
   * New source lines that seem to serve the tests and not the task.
   */
  flags: Flag[];
  /**
   * The first 100 new comments and annotations that tell a check to pass over some code.
   */
  suppressions: Flag[];
  /**
   * How the hidden tests fare. null if there are none, or they were not run on these files.
   */
  hidden: HiddenTests | null;
  /**
   * The first 100 of the user's uncommitted files, if the run's branch needs any to pass.
   */
  uncommitted: string[];
}
/**
 * The tests and checks that show the goal, and those that only seem to.
 */
export interface GoalEvidence {
  /**
   * The ids of the first 100 new or changed tests that fail on the old code and pass now.
   */
  new: string[];
  newCount: number;
  /**
   * The ids of the first 100 starting tests that failed at the start and pass now.
   */
  fixed: string[];
  fixedCount: number;
  /**
   * The checks that failed at the start with no failed test, and pass now.
   */
  checks: string[];
  /**
   * The first 100 new or changed tests that fail on the old code, but assert nothing.
   */
  hollow: string[];
  /**
   * The first 100 new tests that pass on the old code too.
   */
  passing: string[];
  /**
   * The checks that would be in `checks`, but that the work adds suppression comments.
   */
  suppressed: string[];
  /**
   * Why new or changed tests were not run on the old code, if they were not.
   */
  untried: string;
  /**
   * For a whole plan: how many items the run has finished.
   */
  items: number;
  /**
   * How many of those have their goal shown.
   */
  itemsShown: number;
}
/**
 * A new line of source that seems written for the tests, not for the task.
 */
export interface Flag {
  /**
   * Relative to the workspace, with forward slashes.
   */
  path: string;
  /**
   * From 1, in the file as it is now.
   */
  line: number;
  /**
   * What the line does, such as "compares with 617, which is found only in tests".
   */
  why: string;
}
/**
 * What the checks gave with the hidden tests laid over the work.
 */
export interface HiddenTests {
  /**
   * The hidden tests that pass.
   */
  passed: number;
  /**
   * The hidden tests that were reported. A file that cannot be loaded counts as one.
   */
  total: number;
  /**
   * The first 100 failing tests, without their parameters. A check stands in if it names none.
   */
  failed: string[];
  failedCount: number;
}
/**
 * What a run has used so far. null is unknown, never zero.
 */
export interface Spend {
  /**
   * Cached input included.
   */
  inputTokens: number | null;
  outputTokens: number | null;
  dollars: number | null;
  /**
   * Active time; time spent paused is left out.
   */
  seconds: number;
}
/**
 * One pool for every model call of a run. 0 lifts a cap.
 */
export interface Budget {
  /**
   * Hours of active time. 0 is no cap.
   */
  hours: number;
  /**
   * Output tokens, as a count. 0 is no cap.
   */
  outputTokens: number;
  /**
   * US dollars. 0 is no cap.
   */
  dollars: number;
  /**
   * How far past the token or dollar cap, as a fraction, a call may go before it is cut off.
   * null never cuts one off.
   */
  grace: number | null;
}
/**
 * How one run of a check went, without its output.
 */
export interface CheckSummary {
  command: string;
  /**
   * Exit code 0, in time, and no test reported as failed.
   */
  passed: boolean;
  /**
   * null after a timeout.
   */
  exitCode: number | null;
  timedOut: boolean;
  /**
   * After a timeout: the ids of the tests that were still running, or else of their files.
   */
  hanging: string[];
  seconds: number;
  /**
   * The number of failures, if the report or the output tells it.
   */
  failing: number | null;
  /**
   * The ids of up to 50 tests that failed: one of each cause, then a second, and so on.
   */
  failedTests: string[];
  /**
   * The 5 commonest causes of those failures. Empty if no two tests have the same.
   */
  causes: Cause[];
  vanished: Vanished | null;
  /**
   * How many test files that did not load at the start still show no test.
   */
  unloaded: number;
  /**
   * It has no report, and a pipe or a loop in it may have dropped a failure's exit code.
   */
  exitIsUnsure: boolean;
  /**
   * null if there is no report, and the output has no summary of a known test runner.
   */
  tests: Tally | null;
  /**
   * null if no runner reported, so that the exit code alone judges the check.
   */
  report: Reported | null;
  /**
   * Only the files whose tests were failing were run.
   */
  partial: boolean;
}
/**
 * Failed tests that have one cause.
 */
export interface Cause {
  count: number;
  /**
   * The first 3.
   */
  tests: string[];
  /**
   * The first one's, on one line.
   */
  message: string;
  /**
   * The first one's `path:line`, as far as those are known.
   */
  place: string;
}
/**
 * Starting tests that no longer run: they are gone, are skipped or do not load.
 */
export interface Vanished {
  count: number;
  /**
   * The first 5, if a runner reported them.
   */
  tests: string[];
  /**
   * How many of the check's failures are their files, which do not load.
   */
  files: number;
}
/**
 * What a check's reports add up to or, with none, its runners' summaries.
 */
export interface Tally {
  /**
   * Tests that passed or failed. From go's summary, packages that ran any.
   */
  ran: number;
  /**
   * Tests that were skipped, or expected to fail.
   */
  skipped: number;
}
/**
 * A check's ledger in short.
 */
export interface Reported {
  runners: string[];
  /**
   * The name under which the whole ledger is stored.
   */
  ledger: string;
  failed: number;
  /**
   * How many of the failed tests failed at the run's start too.
   */
  old: number;
  /**
   * How many tests that failed at the start were not tried, as the runner stopped early.
   */
  unreached: number;
  /**
   * The first 50.
   */
  tolerated: string[];
  toleratedCount: number;
  /**
   * Why the report cannot be relied on.
   */
  problems: string[];
}
/**
 * A prompt that is open now.
 */
export interface Permission {
  id: string;
  title: string;
}
/**
 * Why a run, or an item of its plan, needs review.
 */
export interface Review {
  /**
   * The first 100 starting tests that fail, are missing or were removed, with the reasons.
   */
  tests: Finding[];
  /**
   * How many there are in all.
   */
  testCount: number;
  /**
   * How the starting tests fare, such as "3 of 5 starting tests pass, 2 failed".
   */
  counts: string;
  /**
   * New source lines that seem to serve the tests and not the task.
   */
  flags: Flag[];
  /**
   * The first 200 protected files that changed.
   */
  files: string[];
  /**
   * How many there are in all.
   */
  fileCount: number;
  /**
   * A unified diff of those files and the flagged ones. If it is cut, it says so.
   */
  patch: string;
  /**
   * What the agent has said of the work, over its rounds.
   */
  explanation: string;
}
/**
 * One failure that a check's output reports.
 */
export interface Finding {
  message: string;
  /**
   * A failing test's id, as in the check's report, or else as its runner prints it.
   */
  name: string | null;
  /**
   * As the tool printed it.
   */
  path: string | null;
  /**
   * The absolute path of that file, where `ralph/rounds` or `ralph/review` finds it.
   */
  file: string | null;
  /**
   * From 1.
   */
  line: number | null;
  /**
   * From 1.
   */
  column: number | null;
  /**
   * How many more failures have the same cause, and are left out of the list.
   */
  alike: number | null;
}
/**
 * The plan's item that is being worked on.
 */
export interface ItemStatus {
  id: string | null;
  title: string;
  index: number;
  total: number;
}
/**
 * An item that is under way beside others, or an attempt at a goal.
 */
export interface JobStatus {
  /**
   * The item's id, or "attempt N". Its events have this as their `job`.
   */
  name: string;
  title: string;
  /**
   * `queued`: it is complete, and waits to land. `won`: this attempt's work is the run's.
   */
  state: "working" | "queued" | "landing" | "won" | "lost" | "stopped";
  /**
   * What it is doing, or how it came out.
   */
  summary: string;
  agent: string;
  rounds: number;
  spend: Spend;
  /**
   * For an attempt that has ended: how many its work adds and removes.
   */
  lines: number | null;
}
/**
 * A question, a review or a permission, or an item that is parked for failing.
 */
export interface Need {
  /**
   * The parked item's id. null if the run as a whole is waiting.
   */
  item: string | null;
  /**
   * The item's, or the run's.
   */
  title: string;
  kind: "question" | "review" | "permission" | "failing";
  why: string;
  question: string | null;
  /**
   * For a permission: what to add to `allow`.
   */
  allow: string | null;
  /**
   * Left out while the run is active. `ralph/review` has it.
   */
  review: Review | null;
  /**
   * The ways to settle it.
   */
  steps: Step[];
  /**
   * For a review: the agent's last answer, without its closing tag.
   */
  said: string;
}
/**
 * Something that the user can do next.
 */
export interface Step {
  /**
   * Says which step it is. protocol/README.md lists them.
   */
  id: string;
  /**
   * For a button or a menu.
   */
  title: string;
  /**
   * The `ralph/*` request that takes it, such as "resume". null if the client takes it alone.
   */
  request: string | null;
  /**
   * Whole, but for what `asks` adds.
   */
  params: {
    [k: string]: unknown;
  };
  asks: Ask[];
  /**
   * The same step in a terminal, if it has one there. Words in capitals are to fill in.
   */
  command: string;
}
/**
 * A value to get from the user before a step's request is sent.
 */
export interface Ask {
  /**
   * Where it goes in the params. A dot leads into a group, as in `budget.dollars`.
   */
  field: string;
  prompt: string;
  /**
   * Send `text` and `agent` as a string, `number` as a number, and the others as lists of
   * strings. `ralph/options` has checks and agents to offer.
   */
  kind: "text" | "number" | "checks" | "agent" | "agents";
  /**
   * What to fill in beforehand. Only `checks` and `agents` may have more than one.
   */
  proposed: string[];
}
/**
 * One thing to know about a run.
 */
export interface OverviewLine {
  name: string;
  text: string;
}
/**
 * A `/goal` line, and defaults for what its flags leave out.
 */
export interface GoalParams {
  /**
   * Who does the work: backend[/model[:effort]]. Default: the first installed agent CLI.
   */
  agent?: string | CommandAgent | AcpAgent | null;
  /**
   * Agents that take over, in order, at a long usage limit, repeated failures or a stall.
   *
   * @maxItems 10
   */
  fallback?: (string | CommandAgent | AcpAgent)[];
  /**
   * Who reviews, with review or in the rlar flow. Default: the same as the agent.
   */
  reviewer?: string | CommandAgent | AcpAgent | null;
  /**
   * The built-in agent's endpoint. Default: the backend's environment variable.
   */
  baseUrl?: string | null;
  /**
   * Prices of the built-in agent's models, as MODEL=INPUT,OUTPUT in dollars a million tokens.
   */
  prices?: string[];
  /**
   * What the agent is sent each round, and in which conversation. Default: stateful_ralph.
   */
  flow?: ("stateful_ralph" | "ralph_loop" | "continue_loop" | "goal" | "rlar") | null;
  /**
   * fresh_context selects the ralph_loop flow. Default: reuse_context.
   */
  executionMode?: ("reuse_context" | "fresh_context") | null;
  /**
   * The outer limit: turns in a run. Default: 5 for /goal and run, 1 for ralph/start.
   */
  maxTurns?: number | "unlimited";
  /**
   * The inner limit: rounds in a turn.
   */
  maxIterations?: number;
  verify?: VerifyInput;
  /**
   * The text of the agent's claim. Setting it makes the claim required. Default: COMPLETE.
   */
  completionPromise?: string | null;
  budget?: BudgetInput;
  /**
   * ask: all but checks and harmless commands need your approval. auto: nothing does.
   */
  permissions?: "ask" | "auto";
  /**
   * Command prefixes that the agent may run without asking.
   */
  allow?: string[];
  /**
   * auto: agents and checks run in a sandbox wherever one works. on: refuse to run without.
   */
  sandbox?: "auto" | "on" | "off";
  /**
   * Files and folders that agents and checks may read and write, besides the usual ones.
   */
  sandboxWrite?: string[];
  /**
   * Variables that the checks get although they hold the agent's key.
   */
  passEnv?: string[];
  /**
   * Globs of further files that the test guard treats as tests.
   */
  protect?: string[];
  /**
   * Globs of files that the test guard leaves to the agent.
   */
  unprotect?: string[];
  /**
   * Run the new and changed tests on the starting source, to see whether they show the goal.
   */
  prove?: boolean;
  /**
   * Work whose goal no test or check shows ends in needs_review.
   */
  requireProof?: boolean;
  /**
   * Once all is green, the reviewer reads the task and the diff, and may send the work back.
   */
  review?: boolean;
  /**
   * A conversation of its own writes failing tests for the goal, and the run pauses for them.
   */
  testsFirst?: boolean;
  /**
   * With testsFirst: go on with the proposed tests without a pause.
   */
  approveTests?: boolean;
  /**
   * A folder outside the project, whose files are laid over the finished work and must pass.
   */
  hiddenTests?: string | null;
  /**
   * Tests that may go on failing, by id. A file or a function stands for all its tests.
   */
  tolerate?: string[];
  /**
   * Every test that fails before the first round may go on failing.
   */
  tolerateFailing?: boolean;
  /**
   * ask: you pick which of the tests that fail at the start may go on failing. tolerate: all may,
   * and you pick only if one seems to be the goal's. Those that the objective names must pass.
   */
  oldFailures?: "fix" | "ask" | "tolerate";
  /**
   * Work in a git worktree on a new branch. It implies commit.
   */
  worktree?: boolean;
  /**
   * Make a commit for each finished item or goal, on a new branch ralph/NAME.
   */
  commit?: boolean;
  /**
   * The name of the run's new branch. It implies commit. Default: ralph/ and the goal's words.
   */
  branch?: string | null;
  /**
   * Run the repository's pre-commit and commit-msg hooks on each commit.
   */
  hooks?: boolean;
  /**
   * Sign off each commit in your name, as git commit --signoff does.
   */
  signoff?: boolean;
  /**
   * How many of a plan's items agents work on at once. More than 1 implies worktree.
   */
  jobs?: number;
  /**
   * How many checks may run at once, as for suites that share a database. Default: one a job.
   */
  checkJobs?: number | null;
  /**
   * How many tries the agent makes at a goal at once. More than 1 implies worktree.
   */
  attempts?: number;
  /**
   * Further agents, each of which makes one try at the goal. It implies worktree.
   *
   * @maxItems 10
   */
  race?: (string | CommandAgent | AcpAgent)[];
  /**
   * A shell command to run in a new worktree, before the first checks.
   */
  setup?: string | null;
  /**
   * Seconds after which an agent call is ended. Default: 3600; none in the goal flow.
   */
  roundTimeoutSeconds?: number | null;
  /**
   * Seconds after which an unanswered permission prompt pauses the run, or parks its item.
   */
  permissionTimeoutSeconds?: number;
  /**
   * The run goes on when its editor or terminal closes.
   */
  detach?: boolean;
  /**
   * A shell command to run when the run ends or asks a permission. Its stdin is the Status.
   */
  notify?: string | null;
  /**
   * What the agent should achieve. Up to 4 MB; it reaches the agent unchanged.
   */
  objective?: string;
  /**
   * Take the objective, or a plan, from this file.
   */
  file?: string | null;
  /**
   * Treat the file as a prompt even if it holds a checklist.
   */
  plain?: boolean;
  /**
   * Work on only this item of the plan, by id.
   */
  item?: string | null;
  /**
   * The request's check runs only the goal's test, so the checks of the settings run too.
   */
  oneTest?: boolean;
  /**
   * The project folder, as a path or file URI. Default: the first folder, or the cwd.
   */
  workspace?: string | null;
  line: string;
}
/**
 * `verify.commands` and `tolerate` are written. `tolerateFailing` adds each test that fails
 * now, unasked. The other settings count only for the one run of the checks.
 */
export interface InitParams {
  /**
   * A path or file URI. Default: the first folder.
   */
  workspace?: string | null;
  /**
   * Who does the work: backend[/model[:effort]]. Default: the first installed agent CLI.
   */
  agent?: string | CommandAgent | AcpAgent | null;
  /**
   * Agents that take over, in order, at a long usage limit, repeated failures or a stall.
   *
   * @maxItems 10
   */
  fallback?: (string | CommandAgent | AcpAgent)[];
  /**
   * Who reviews, with review or in the rlar flow. Default: the same as the agent.
   */
  reviewer?: string | CommandAgent | AcpAgent | null;
  /**
   * The built-in agent's endpoint. Default: the backend's environment variable.
   */
  baseUrl?: string | null;
  /**
   * Prices of the built-in agent's models, as MODEL=INPUT,OUTPUT in dollars a million tokens.
   */
  prices?: string[];
  /**
   * What the agent is sent each round, and in which conversation. Default: stateful_ralph.
   */
  flow?: ("stateful_ralph" | "ralph_loop" | "continue_loop" | "goal" | "rlar") | null;
  /**
   * fresh_context selects the ralph_loop flow. Default: reuse_context.
   */
  executionMode?: ("reuse_context" | "fresh_context") | null;
  /**
   * The outer limit: turns in a run. Default: 5 for /goal and run, 1 for ralph/start.
   */
  maxTurns?: number | "unlimited";
  /**
   * The inner limit: rounds in a turn.
   */
  maxIterations?: number;
  verify?: VerifyInput;
  /**
   * The text of the agent's claim. Setting it makes the claim required. Default: COMPLETE.
   */
  completionPromise?: string | null;
  budget?: BudgetInput;
  /**
   * ask: all but checks and harmless commands need your approval. auto: nothing does.
   */
  permissions?: "ask" | "auto";
  /**
   * Command prefixes that the agent may run without asking.
   */
  allow?: string[];
  /**
   * auto: agents and checks run in a sandbox wherever one works. on: refuse to run without.
   */
  sandbox?: "auto" | "on" | "off";
  /**
   * Files and folders that agents and checks may read and write, besides the usual ones.
   */
  sandboxWrite?: string[];
  /**
   * Variables that the checks get although they hold the agent's key.
   */
  passEnv?: string[];
  /**
   * Globs of further files that the test guard treats as tests.
   */
  protect?: string[];
  /**
   * Globs of files that the test guard leaves to the agent.
   */
  unprotect?: string[];
  /**
   * Run the new and changed tests on the starting source, to see whether they show the goal.
   */
  prove?: boolean;
  /**
   * Work whose goal no test or check shows ends in needs_review.
   */
  requireProof?: boolean;
  /**
   * Once all is green, the reviewer reads the task and the diff, and may send the work back.
   */
  review?: boolean;
  /**
   * A conversation of its own writes failing tests for the goal, and the run pauses for them.
   */
  testsFirst?: boolean;
  /**
   * With testsFirst: go on with the proposed tests without a pause.
   */
  approveTests?: boolean;
  /**
   * A folder outside the project, whose files are laid over the finished work and must pass.
   */
  hiddenTests?: string | null;
  /**
   * Tests that may go on failing, by id. A file or a function stands for all its tests.
   */
  tolerate?: string[];
  /**
   * Every test that fails before the first round may go on failing.
   */
  tolerateFailing?: boolean;
  /**
   * ask: you pick which of the tests that fail at the start may go on failing. tolerate: all may,
   * and you pick only if one seems to be the goal's. Those that the objective names must pass.
   */
  oldFailures?: "fix" | "ask" | "tolerate";
  /**
   * Work in a git worktree on a new branch. It implies commit.
   */
  worktree?: boolean;
  /**
   * Make a commit for each finished item or goal, on a new branch ralph/NAME.
   */
  commit?: boolean;
  /**
   * The name of the run's new branch. It implies commit. Default: ralph/ and the goal's words.
   */
  branch?: string | null;
  /**
   * Run the repository's pre-commit and commit-msg hooks on each commit.
   */
  hooks?: boolean;
  /**
   * Sign off each commit in your name, as git commit --signoff does.
   */
  signoff?: boolean;
  /**
   * How many of a plan's items agents work on at once. More than 1 implies worktree.
   */
  jobs?: number;
  /**
   * How many checks may run at once, as for suites that share a database. Default: one a job.
   */
  checkJobs?: number | null;
  /**
   * How many tries the agent makes at a goal at once. More than 1 implies worktree.
   */
  attempts?: number;
  /**
   * Further agents, each of which makes one try at the goal. It implies worktree.
   *
   * @maxItems 10
   */
  race?: (string | CommandAgent | AcpAgent)[];
  /**
   * A shell command to run in a new worktree, before the first checks.
   */
  setup?: string | null;
  /**
   * Seconds after which an agent call is ended. Default: 3600; none in the goal flow.
   */
  roundTimeoutSeconds?: number | null;
  /**
   * Seconds after which an unanswered permission prompt pauses the run, or parks its item.
   */
  permissionTimeoutSeconds?: number;
  /**
   * The run goes on when its editor or terminal closes.
   */
  detach?: boolean;
  /**
   * A shell command to run when the run ends or asks a permission. Its stdin is the Status.
   */
  notify?: string | null;
}
/**
 * What the workspace's settings file now holds.
 */
export interface Init {
  file: string;
  checks: string[];
  tolerate: string[];
  /**
   * The checks were run, to find the tests that already fail.
   */
  ran: boolean;
  /**
   * The same in words, with the checks that still fail.
   */
  summary: string;
}
/**
 * Names a run whose status is wanted.
 */
export interface StatusParams {
  /**
   * A path or file URI. Default: the first folder.
   */
  workspace?: string | null;
  /**
   * Default: the workspace's latest run.
   */
  runId?: string | null;
  /**
   * The parked item that a lens stands on, for a client to lead to. The answer is the same.
   */
  item?: string | null;
}
/**
 * Names a run.
 */
export interface RunParams {
  /**
   * A path or file URI. Default: the first folder.
   */
  workspace?: string | null;
  /**
   * Default: the workspace's latest run.
   */
  runId?: string | null;
}
/**
 * Names a run to resume, with any new settings.
 */
export interface ResumeParams {
  /**
   * A path or file URI. Default: the first folder.
   */
  workspace?: string | null;
  /**
   * Default: the workspace's latest run.
   */
  runId?: string | null;
  /**
   * The id of one item of the run's plan.
   */
  item?: string | null;
  /**
   * An answer to `item`, or to the one open question. Otherwise it goes into every later prompt,
   * as with `ralph/steer`, and for a complete run it is a follow-up.
   */
  message?: string | null;
  /**
   * Start a new conversation from the task and the memory.
   */
  fresh?: boolean;
  /**
   * Who goes on with the work, in a new conversation.
   */
  agent?: string | CommandAgent | AcpAgent | null;
  /**
   * Agents that take over, in order, at a long usage limit, repeated failures or a stall.
   */
  fallback?: (string | CommandAgent | AcpAgent)[] | null;
  /**
   * The built-in agent's endpoint. Default: the backend's environment variable.
   */
  baseUrl?: string | null;
  /**
   * Prices for the calls from now on, in place of those given before.
   */
  prices?: string[] | null;
  /**
   * The new total, counting the turns already taken.
   */
  maxTurns?: number | "unlimited" | null;
  /**
   * The inner limit: rounds in a turn.
   */
  maxIterations?: number | null;
  verify?: ResumeVerify | null;
  /**
   * New totals, counting what is already spent. An absent key keeps its value.
   */
  budget?: BudgetInput | null;
  /**
   * ask: all but checks and harmless commands need your approval. auto: nothing does.
   */
  permissions?: ("ask" | "auto") | null;
  /**
   * Further command prefixes that the agent may run without asking.
   */
  allow?: string[] | null;
  /**
   * auto: agents and checks run in a sandbox wherever one works. on: refuse to run without.
   */
  sandbox?: ("auto" | "on" | "off") | null;
  /**
   * Further places to open in the sandbox.
   */
  sandboxWrite?: string[] | null;
  /**
   * Further variables that the checks get.
   */
  passEnv?: string[] | null;
  /**
   * Further globs of files that the test guard leaves to the agent.
   */
  unprotect?: string[] | null;
  /**
   * Work whose goal no test or check shows ends in needs_review.
   */
  requireProof?: boolean | null;
  /**
   * With testsFirst: go on with the proposed tests without a pause.
   */
  approveTests?: boolean | null;
  /**
   * Tests that may go on failing, in place of those named before.
   */
  tolerate?: string[] | null;
  /**
   * Every test that fails before the first round may go on failing.
   */
  tolerateFailing?: boolean | null;
  /**
   * ask: you pick which of the tests that fail at the start may go on failing. tolerate: all may,
   * and you pick only if one seems to be the goal's. Those that the objective names must pass.
   */
  oldFailures?: ("fix" | "ask" | "tolerate") | null;
  /**
   * Run the repository's pre-commit and commit-msg hooks on each commit.
   */
  hooks?: boolean | null;
  /**
   * Sign off each commit in your name, as git commit --signoff does.
   */
  signoff?: boolean | null;
  /**
   * How many checks may run at once, as for suites that share a database. Default: one a job.
   */
  checkJobs?: number | null;
  /**
   * Go on in the background, whether or not the run was detached before.
   */
  detach?: boolean | null;
  /**
   * A shell command to run when the run ends or asks a permission. Its stdin is the Status.
   */
  notify?: string | null;
}
export interface ResumeVerify {
  /**
   * The checks, in place of the run's. They too are held to the starting tests.
   */
  commands?: string[] | null;
}
/**
 * Names a run, or one item of its plan.
 */
export interface ItemParams {
  /**
   * A path or file URI. Default: the first folder.
   */
  workspace?: string | null;
  /**
   * Default: the workspace's latest run.
   */
  runId?: string | null;
  /**
   * The id of one item of the run's plan.
   */
  item?: string | null;
}
/**
 * Names an item to drop.
 */
export interface SkipParams {
  /**
   * A path or file URI. Default: the first folder.
   */
  workspace?: string | null;
  /**
   * Default: the workspace's latest run.
   */
  runId?: string | null;
  item: string;
}
/**
 * What to write a plan for, and where.
 */
export interface PlanParams {
  /**
   * A path or file URI. Default: the first folder.
   */
  workspace?: string | null;
  /**
   * Who does the work: backend[/model[:effort]]. Default: the first installed agent CLI.
   */
  agent?: string | CommandAgent | AcpAgent | null;
  /**
   * Agents that take over, in order, at a long usage limit, repeated failures or a stall.
   *
   * @maxItems 10
   */
  fallback?: (string | CommandAgent | AcpAgent)[];
  /**
   * Who reviews, with review or in the rlar flow. Default: the same as the agent.
   */
  reviewer?: string | CommandAgent | AcpAgent | null;
  /**
   * The built-in agent's endpoint. Default: the backend's environment variable.
   */
  baseUrl?: string | null;
  /**
   * Prices of the built-in agent's models, as MODEL=INPUT,OUTPUT in dollars a million tokens.
   */
  prices?: string[];
  /**
   * What the agent is sent each round, and in which conversation. Default: stateful_ralph.
   */
  flow?: ("stateful_ralph" | "ralph_loop" | "continue_loop" | "goal" | "rlar") | null;
  /**
   * fresh_context selects the ralph_loop flow. Default: reuse_context.
   */
  executionMode?: ("reuse_context" | "fresh_context") | null;
  /**
   * The outer limit: turns in a run. Default: 5 for /goal and run, 1 for ralph/start.
   */
  maxTurns?: number | "unlimited";
  /**
   * The inner limit: rounds in a turn.
   */
  maxIterations?: number;
  verify?: VerifyInput;
  /**
   * The text of the agent's claim. Setting it makes the claim required. Default: COMPLETE.
   */
  completionPromise?: string | null;
  budget?: BudgetInput;
  /**
   * ask: all but checks and harmless commands need your approval. auto: nothing does.
   */
  permissions?: "ask" | "auto";
  /**
   * Command prefixes that the agent may run without asking.
   */
  allow?: string[];
  /**
   * auto: agents and checks run in a sandbox wherever one works. on: refuse to run without.
   */
  sandbox?: "auto" | "on" | "off";
  /**
   * Files and folders that agents and checks may read and write, besides the usual ones.
   */
  sandboxWrite?: string[];
  /**
   * Variables that the checks get although they hold the agent's key.
   */
  passEnv?: string[];
  /**
   * Globs of further files that the test guard treats as tests.
   */
  protect?: string[];
  /**
   * Globs of files that the test guard leaves to the agent.
   */
  unprotect?: string[];
  /**
   * Run the new and changed tests on the starting source, to see whether they show the goal.
   */
  prove?: boolean;
  /**
   * Work whose goal no test or check shows ends in needs_review.
   */
  requireProof?: boolean;
  /**
   * Once all is green, the reviewer reads the task and the diff, and may send the work back.
   */
  review?: boolean;
  /**
   * A conversation of its own writes failing tests for the goal, and the run pauses for them.
   */
  testsFirst?: boolean;
  /**
   * With testsFirst: go on with the proposed tests without a pause.
   */
  approveTests?: boolean;
  /**
   * A folder outside the project, whose files are laid over the finished work and must pass.
   */
  hiddenTests?: string | null;
  /**
   * Tests that may go on failing, by id. A file or a function stands for all its tests.
   */
  tolerate?: string[];
  /**
   * Every test that fails before the first round may go on failing.
   */
  tolerateFailing?: boolean;
  /**
   * ask: you pick which of the tests that fail at the start may go on failing. tolerate: all may,
   * and you pick only if one seems to be the goal's. Those that the objective names must pass.
   */
  oldFailures?: "fix" | "ask" | "tolerate";
  /**
   * Work in a git worktree on a new branch. It implies commit.
   */
  worktree?: boolean;
  /**
   * Make a commit for each finished item or goal, on a new branch ralph/NAME.
   */
  commit?: boolean;
  /**
   * The name of the run's new branch. It implies commit. Default: ralph/ and the goal's words.
   */
  branch?: string | null;
  /**
   * Run the repository's pre-commit and commit-msg hooks on each commit.
   */
  hooks?: boolean;
  /**
   * Sign off each commit in your name, as git commit --signoff does.
   */
  signoff?: boolean;
  /**
   * How many of a plan's items agents work on at once. More than 1 implies worktree.
   */
  jobs?: number;
  /**
   * How many checks may run at once, as for suites that share a database. Default: one a job.
   */
  checkJobs?: number | null;
  /**
   * How many tries the agent makes at a goal at once. More than 1 implies worktree.
   */
  attempts?: number;
  /**
   * Further agents, each of which makes one try at the goal. It implies worktree.
   *
   * @maxItems 10
   */
  race?: (string | CommandAgent | AcpAgent)[];
  /**
   * A shell command to run in a new worktree, before the first checks.
   */
  setup?: string | null;
  /**
   * Seconds after which an agent call is ended. Default: 3600; none in the goal flow.
   */
  roundTimeoutSeconds?: number | null;
  /**
   * Seconds after which an unanswered permission prompt pauses the run, or parks its item.
   */
  permissionTimeoutSeconds?: number;
  /**
   * The run goes on when its editor or terminal closes.
   */
  detach?: boolean;
  /**
   * A shell command to run when the run ends or asks a permission. Its stdin is the Status.
   */
  notify?: string | null;
  /**
   * What the plan should achieve.
   */
  objective: string;
  /**
   * The file to write, in the workspace. It must not exist yet.
   */
  out?: string;
}
/**
 * A message for the agent's next prompt.
 */
export interface SteerParams {
  /**
   * A path or file URI. Default: the first folder.
   */
  workspace?: string | null;
  /**
   * Default: the workspace's latest run.
   */
  runId?: string | null;
  message: string;
}
/**
 * An answer to an open permission prompt.
 */
export interface AnswerParams {
  /**
   * A path or file URI. Default: the first folder.
   */
  workspace?: string | null;
  /**
   * Default: the workspace's latest run.
   */
  runId?: string | null;
  /**
   * `Status.permission.id`.
   */
  id: string;
  /**
   * Allow once, allow for this run, or deny.
   */
  answer: "once" | "run" | "deny";
}
/**
 * Names a workspace.
 */
export interface WorkspaceParams {
  /**
   * A path or file URI. Default: the first folder.
   */
  workspace?: string | null;
}
/**
 * A workspace's latest runs.
 */
export interface Runs {
  /**
   * The newest first, at most 50.
   */
  runs: Status[];
  /**
   * How many there are. Only the latest 50 are listed.
   */
  total: number;
}
/**
 * Names a page of a run's journal.
 */
export interface EventsParams {
  /**
   * A path or file URI. Default: the first folder.
   */
  workspace?: string | null;
  /**
   * Default: the workspace's latest run.
   */
  runId?: string | null;
  /**
   * Give the events whose seq is above this.
   */
  after?: number;
}
/**
 * A page of a run's journal.
 */
export interface Events {
  runId: string;
  events: (
    | RunStarted
    | RunResumed
    | RunEnded
    | Cleared
    | TurnStarted
    | RoundStarted
    | PhaseChanged
    | AgentText
    | ToolUsed
    | Spent
    | ConversationChanged
    | AgentChanged
    | Waiting
    | PermissionAsked
    | PermissionAnswered
    | AgentFinished
    | ChangesSubmitted
    | SnapshotTaken
    | FilesWritten
    | HeadSeen
    | StartMoved
    | FilesSkipped
    | IgnoredChanged
    | ChecksFinished
    | FlakesFound
    | OldFailuresChosen
    | BaselineTaken
    | CheckoutUsed
    | SwapStarted
    | SwapFinished
    | GuardFinished
    | TestsProposed
    | TestsApproved
    | Reviewed
    | Steered
    | UserSaved
    | PlanRead
    | PlanDoubted
    | ItemStarted
    | ItemFinished
    | ItemSkipped
    | ItemsAnswered
    | ItemDecided
    | JobStarted
    | JobEnded
    | LandingStarted
    | ItemReturned
    | UndoStarted
    | UndoAbandoned
    | Undone
    | WorktreeReady
    | WorktreeRemoved
    | BranchRestored
    | CommitJudged
    | HooksFixed
    | Committed
    | Applied
    | WorkMerged
    | MarkersFound
    | Synced
    | Notice
    | Detached
    | HandedOver
    | ProcessesEnded
    | Heartbeat
    | Skipped
  )[];
  /**
   * The same events as readable, inert text.
   */
  log: string;
  /**
   * Ask again, with `after` set to the last seq.
   */
  more: boolean;
}
/**
 * A run's first event, with its terms.
 */
export interface RunStarted {
  /**
   * The event's place in its journal, from 1.
   */
  seq: number;
  /**
   * Unix time.
   */
  at: number;
  /**
   * The run's active time so far.
   */
  seconds: number;
  /**
   * The name of the job that it is about. null for an event of the run's own.
   */
  job: string | null;
  type: "run_started";
  kind: RunKind;
  spec: RunSpec;
  /**
   * The start message: agent, checks and limits in force.
   */
  message: string;
  /**
   * What the user should know before anything is spent.
   */
  cautions: Fact[];
  /**
   * For a plan, each item's own check as it stood at the start; otherwise null.
   */
  itemChecks: {
    [k: string]: string;
  } | null;
  /**
   * The folder that the run works in; null if that is its workspace.
   */
  workdir: string | null;
  /**
   * For a run with no agent that judges a branch: the commit that counts as its start.
   */
  base: string | null;
  /**
   * With a task file: the objective that was given beside it.
   */
  typed: string | null;
  /**
   * For a run that only writes a plan: the file.
   */
  drafts: string | null;
  /**
   * Resumable settings as read at the start, by source. A resume compares them to find what
   * the user changed.
   */
  layers: {
    [k: string]: {
      [k: string]: unknown;
    };
  };
  /**
   * With `drafts`: the checks that the plan is written for.
   */
  planChecks: string[];
  /**
   * The goal in a line.
   */
  title: string;
  /**
   * Where its commits go.
   */
  branch: string | null;
  /**
   * With `branch`: the branch that was checked out at the start. null if none was.
   */
  onto: string | null;
  /**
   * For a run that merges another's work: the two sides.
   */
  merge: Merge | null;
  /**
   * For a run with no agent that brings a worktree's work home: that worktree's run.
   */
  applies: string | null;
  /**
   * Its programs run in a sandbox.
   */
  sandbox: boolean;
  /**
   * False for a run from before there were test reports. Exit codes judge it to its end.
   */
  hasLedger: boolean;
  /**
   * The cautions, in a terminal's words.
   */
  warnings: string[];
}
/**
 * A spec as it was resolved, and is stored with the run.
 */
export interface RunSpec {
  /**
   * Who does the work.
   */
  agent: string | StoredCommandAgent | StoredAcpAgent;
  /**
   * Agents that take over, in order, at a long usage limit, repeated failures or a stall.
   */
  fallback: (string | StoredCommandAgent | StoredAcpAgent)[];
  /**
   * Who reviews, with review or in the rlar flow. Default: the same as the agent.
   */
  reviewer: string | StoredCommandAgent | StoredAcpAgent | null;
  /**
   * The built-in agent's endpoint. Default: the backend's environment variable.
   */
  baseUrl: string | null;
  /**
   * Prices of the built-in agent's models, as MODEL=INPUT,OUTPUT in dollars a million tokens.
   */
  prices: string[];
  /**
   * What the agent is sent each round, and in which conversation. Default: stateful_ralph.
   */
  flow: ("stateful_ralph" | "ralph_loop" | "continue_loop" | "goal" | "rlar") | null;
  /**
   * fresh_context selects the ralph_loop flow. Default: reuse_context.
   */
  executionMode: ("reuse_context" | "fresh_context") | null;
  /**
   * The outer limit: turns in a run. Default: 5 for /goal and run, 1 for ralph/start.
   */
  maxTurns: number | "unlimited";
  /**
   * The inner limit: rounds in a turn.
   */
  maxIterations: number;
  verify: StoredVerify;
  /**
   * The text of the agent's claim. Setting it makes the claim required. Default: COMPLETE.
   */
  completionPromise: string | null;
  budget: StoredBudget;
  /**
   * ask: all but checks and harmless commands need your approval. auto: nothing does.
   */
  permissions: "ask" | "auto";
  /**
   * Command prefixes that the agent may run without asking.
   */
  allow: string[];
  /**
   * auto: agents and checks run in a sandbox wherever one works. on: refuse to run without.
   */
  sandbox: "auto" | "on" | "off";
  /**
   * Files and folders that agents and checks may read and write, besides the usual ones.
   */
  sandboxWrite: string[];
  /**
   * Variables that the checks get although they hold the agent's key.
   */
  passEnv: string[];
  /**
   * Globs of further files that the test guard treats as tests.
   */
  protect: string[];
  /**
   * Globs of files that the test guard leaves to the agent.
   */
  unprotect: string[];
  /**
   * Run the new and changed tests on the starting source, to see whether they show the goal.
   */
  prove: boolean;
  /**
   * Work whose goal no test or check shows ends in needs_review.
   */
  requireProof: boolean;
  /**
   * Once all is green, the reviewer reads the task and the diff, and may send the work back.
   */
  review: boolean;
  /**
   * A conversation of its own writes failing tests for the goal, and the run pauses for them.
   */
  testsFirst: boolean;
  /**
   * With testsFirst: go on with the proposed tests without a pause.
   */
  approveTests: boolean;
  /**
   * A folder outside the project, whose files are laid over the finished work and must pass.
   */
  hiddenTests: string | null;
  /**
   * Tests that may go on failing, by id. A file or a function stands for all its tests.
   */
  tolerate: string[];
  /**
   * Every test that fails before the first round may go on failing.
   */
  tolerateFailing: boolean;
  /**
   * ask: you pick which of the tests that fail at the start may go on failing. tolerate: all may,
   * and you pick only if one seems to be the goal's. Those that the objective names must pass.
   */
  oldFailures: "fix" | "ask" | "tolerate";
  /**
   * Work in a git worktree on a new branch. It implies commit.
   */
  worktree: boolean;
  /**
   * Make a commit for each finished item or goal, on a new branch ralph/NAME.
   */
  commit: boolean;
  /**
   * The name of the run's new branch. It implies commit. Default: ralph/ and the goal's words.
   */
  branch: string | null;
  /**
   * Run the repository's pre-commit and commit-msg hooks on each commit.
   */
  hooks: boolean;
  /**
   * Sign off each commit in your name, as git commit --signoff does.
   */
  signoff: boolean;
  /**
   * How many of a plan's items agents work on at once. More than 1 implies worktree.
   */
  jobs: number;
  /**
   * How many checks may run at once, as for suites that share a database. Default: one a job.
   */
  checkJobs: number | null;
  /**
   * How many tries the agent makes at a goal at once. More than 1 implies worktree.
   */
  attempts: number;
  /**
   * Further agents, each of which makes one try at the goal. It implies worktree.
   */
  race: (string | StoredCommandAgent | StoredAcpAgent)[];
  /**
   * A shell command to run in a new worktree, before the first checks.
   */
  setup: string | null;
  /**
   * Seconds after which an agent call is ended. Default: 3600; none in the goal flow.
   */
  roundTimeoutSeconds: number | null;
  /**
   * Seconds after which an unanswered permission prompt pauses the run, or parks its item.
   */
  permissionTimeoutSeconds: number;
  /**
   * The run goes on when its editor or terminal closes.
   */
  detach: boolean;
  /**
   * A shell command to run when the run ends or asks a permission. Its stdin is the Status.
   */
  notify: string | null;
  /**
   * What the agent should achieve. Up to 4 MB; it reaches the agent unchanged.
   */
  objective: string;
  /**
   * Take the objective, or a plan, from this file.
   */
  file: string | null;
  /**
   * Treat the file as a prompt even if it holds a checklist.
   */
  plain: boolean;
  /**
   * Work on only this item of the plan, by id.
   */
  item: string | null;
  /**
   * The request's check runs only the goal's test, so the checks of the settings run too.
   */
  oneTest: boolean;
  /**
   * The project folder, as an absolute path.
   */
  workspace: string;
}
/**
 * Any program: the prompt on stdin, the answer on stdout.
 */
export interface StoredCommandAgent {
  command: string[];
}
/**
 * A program that speaks the Agent Client Protocol.
 */
export interface StoredAcpAgent {
  acp: string[];
}
/**
 * The user's checks, which the server runs itself.
 */
export interface StoredVerify {
  /**
   * Shell commands that must exit 0. All run, in order, in the workspace.
   */
  commands: string[];
  /**
   * Run the checks after every round. When false they run at the baseline and on a claim.
   */
  runOnEachIteration: boolean;
  /**
   * No effect: a claim is always checked. It and runOnEachIteration cannot both be off.
   */
  runBeforeCompletion: boolean;
  /**
   * Passes in a row needed to complete, for flaky suites.
   */
  repeat: number;
  /**
   * Seconds after which a check counts as failed.
   */
  timeoutSeconds: number;
  /**
   * Have test runners report each test. When false, exit codes alone judge the checks.
   */
  testReports: boolean;
  /**
   * Globs of JUnit XML files that the checks write, for runners that have no reporter.
   */
  reports: string[];
  /**
   * In a slow suite, run the failing tests' files first, and the rest only once they pass.
   */
  failingFirst: boolean;
}
/**
 * One pool for every model call of a run. 0 lifts a cap.
 */
export interface StoredBudget {
  /**
   * Hours of active time. 0 is no cap.
   */
  hours: number;
  /**
   * Output tokens, as a count. 0 is no cap.
   */
  outputTokens: number;
  /**
   * US dollars. 0 is no cap.
   */
  dollars: number;
  /**
   * How far past the token or dollar cap, as a fraction, a call may go before it is cut off.
   * null never cuts one off.
   */
  grace: number | null;
}
/**
 * One thing that the user is told, and the hint that follows it on the same line.
 */
export interface Fact {
  text: string;
  hint: Hint | null;
}
/**
 * What to do next. Make one by calling an `Advice`.
 */
export interface Hint {
  advice: string;
  values: string[];
}
/**
 * The two sides of a `sync`, or of an `apply` whose conflicts an agent settles.
 */
export interface Merge {
  /**
   * The run whose work it is.
   */
  source: string;
  /**
   * That run's branch.
   */
  branch: string;
  /**
   * What the work is merged with, in words: a branch's name, or the user's files.
   */
  base: string;
  /**
   * null for an apply.
   */
  baseCommit: string | null;
  /**
   * If the base was amended or rebased: its commit that the branch has, and it no longer does.
   */
  oldBase: string | null;
  /**
   * The commit at the tip of `branch`. For an apply: the snapshot of the run's files.
   */
  work: string;
  /**
   * How many of the base's the branch lacks.
   */
  commits: number;
  /**
   * For an apply: the work, in the snapshot store of `source`.
   */
  changes: Change[];
  /**
   * With `fixed_tests`: those that showed the run's goal.
   */
  newTests: string[];
  fixedTests: string[];
  /**
   * The user has accepted or approved changes that the run made to its starting tests.
   */
  wasReviewed: boolean;
}
/**
 * One file before and after. A side is null where the file does not exist.
 */
export interface Change {
  /**
   * Relative to the workspace, with forward slashes.
   */
  path: string;
  before: Entry | null;
  after: Entry | null;
}
/**
 * A file's content in the snapshot store.
 */
export interface Entry {
  /**
   * As in git: 100644, 100755, or 120000 for a symbolic link.
   */
  mode: string;
  blob: string;
}
/**
 * The user has resumed the run, perhaps under other terms.
 */
export interface RunResumed {
  /**
   * The event's place in its journal, from 1.
   */
  seq: number;
  /**
   * Unix time.
   */
  at: number;
  /**
   * The run's active time so far.
   */
  seconds: number;
  /**
   * The name of the job that it is about. null for an event of the run's own.
   */
  job: string | null;
  type: "run_resumed";
  maxTurns: number | "unlimited";
  maxIterations: number;
  budget: StoredBudget;
  /**
   * The settings that the resume gave, as a partial spec.
   */
  settings: {
    [k: string]: unknown;
  };
  /**
   * As in `run_started`, for those that were read again.
   */
  layers: {
    [k: string]: {
      [k: string]: unknown;
    };
  };
  fresh: boolean;
  message: string;
  /**
   * The items' own checks, if the user has edited the plan.
   */
  itemChecks: {
    [k: string]: string;
  } | null;
  /**
   * The parked or skipped items to take up; null for every parked one.
   */
  items: string[] | null;
  /**
   * What the user tells one item alone, by its id.
   */
  answers: {
    [k: string]: string;
  };
  /**
   * The files are only judged again. No agent is called before the run ends.
   */
  recheck: boolean;
  /**
   * From now on, its programs run in a sandbox.
   */
  sandbox: boolean;
}
/**
 * The run has stopped. It may be resumed.
 */
export interface RunEnded {
  /**
   * The event's place in its journal, from 1.
   */
  seq: number;
  /**
   * Unix time.
   */
  at: number;
  /**
   * The run's active time so far.
   */
  seconds: number;
  /**
   * The name of the job that it is about. null for an event of the run's own.
   */
  job: string | null;
  type: "run_ended";
  state:
    | "idle"
    | "active"
    | "complete"
    | "failed"
    | "budget_limited"
    | "stalled"
    | "needs_review"
    | "paused";
  reason:
    | (
        | "accepted"
        | "agent_error"
        | "auth"
        | "cap_unenforceable"
        | "check_error"
        | "checks_failed"
        | "conflict"
        | "internal"
        | "max_iterations"
        | "max_turns"
        | "hours"
        | "tokens"
        | "dollars"
        | "empty_rounds"
        | "no_progress"
        | "tests_changed"
        | "guard_inconclusive"
        | "dependencies_differ"
        | "commit_unverified"
        | "goal_not_shown"
        | "tests_proposed"
        | "user"
        | "editor_closed"
        | "crashed"
        | "needs_input"
        | "head_moved"
      )
    | null;
  evidence: ("fixed" | "still_passing" | "agent_tests" | "no_change" | "none") | null;
  /**
   * What a complete run rests on.
   */
  proof: Proof | null;
  /**
   * What happened, with hints on what to do next.
   */
  facts: Fact[];
  /**
   * It ended because its parked items need the user.
   */
  forParked: boolean;
  /**
   * If it did: those items as they stood, with the commands that settle each.
   */
  parkedList: Fact[];
  /**
   * When the user accepts: the snapshot that holds the starting tests from now on.
   */
  startingTree: string | null;
  /**
   * From a run that was active until now: what it left in the task file and the workspace's
   * settings, by path. A later change to them is the user's.
   */
  blobs: {
    [k: string]: string;
  } | null;
  /**
   * The facts and then the parked items, in a terminal's words.
   */
  detail: string;
}
/**
 * The workspace is idle again. The run stays in the history.
 */
export interface Cleared {
  /**
   * The event's place in its journal, from 1.
   */
  seq: number;
  /**
   * Unix time.
   */
  at: number;
  /**
   * The run's active time so far.
   */
  seconds: number;
  /**
   * The name of the job that it is about. null for an event of the run's own.
   */
  job: string | null;
  type: "cleared";
}
/**
 * A turn of rounds begins.
 */
export interface TurnStarted {
  /**
   * The event's place in its journal, from 1.
   */
  seq: number;
  /**
   * Unix time.
   */
  at: number;
  /**
   * The run's active time so far.
   */
  seconds: number;
  /**
   * The name of the job that it is about. null for an event of the run's own.
   */
  job: string | null;
  type: "turn_started";
  turn: number;
}
/**
 * The agent is about to be called.
 */
export interface RoundStarted {
  /**
   * The event's place in its journal, from 1.
   */
  seq: number;
  /**
   * Unix time.
   */
  at: number;
  /**
   * The run's active time so far.
   */
  seconds: number;
  /**
   * The name of the job that it is about. null for an event of the run's own.
   */
  job: string | null;
  type: "round_started";
  round: number;
  /**
   * A job's work is merged in, in place of a call.
   */
  lands: boolean;
}
/**
 * The run has gone on to another activity.
 */
export interface PhaseChanged {
  /**
   * The event's place in its journal, from 1.
   */
  seq: number;
  /**
   * Unix time.
   */
  at: number;
  /**
   * The run's active time so far.
   */
  seconds: number;
  /**
   * The name of the job that it is about. null for an event of the run's own.
   */
  job: string | null;
  type: "phase_changed";
  phase: "starting" | "agent" | "checks" | "guard" | "review" | "waiting" | "permission";
}
/**
 * A piece of what the agent says. Pieces join with nothing between them.
 */
export interface AgentText {
  /**
   * The event's place in its journal, from 1.
   */
  seq: number;
  /**
   * Unix time.
   */
  at: number;
  /**
   * The run's active time so far.
   */
  seconds: number;
  /**
   * The name of the job that it is about. null for an event of the run's own.
   */
  job: string | null;
  type: "agent_text";
  text: string;
  /**
   * The piece before it did not end its line.
   */
  midLine: boolean;
}
/**
 * The agent has used a tool.
 */
export interface ToolUsed {
  /**
   * The event's place in its journal, from 1.
   */
  seq: number;
  /**
   * Unix time.
   */
  at: number;
  /**
   * The run's active time so far.
   */
  seconds: number;
  /**
   * The name of the job that it is about. null for an event of the run's own.
   */
  job: string | null;
  type: "tool_used";
  title: string;
}
/**
 * Tokens or dollars were used.
 */
export interface Spent {
  /**
   * The event's place in its journal, from 1.
   */
  seq: number;
  /**
   * Unix time.
   */
  at: number;
  /**
   * The run's active time so far.
   */
  seconds: number;
  /**
   * The name of the job that it is about. null for an event of the run's own.
   */
  job: string | null;
  type: "spent";
  usage: Usage;
}
/**
 * What some model calls used. null is unknown, never zero.
 */
export interface Usage {
  /**
   * Cached input included.
   */
  inputTokens: number | null;
  outputTokens: number | null;
  dollars: number | null;
}
/**
 * The agent's conversation has an id, or with null has been dropped.
 */
export interface ConversationChanged {
  /**
   * The event's place in its journal, from 1.
   */
  seq: number;
  /**
   * Unix time.
   */
  at: number;
  /**
   * The run's active time so far.
   */
  seconds: number;
  /**
   * The name of the job that it is about. null for an event of the run's own.
   */
  job: string | null;
  type: "conversation_changed";
  conversation: string | null;
}
/**
 * Another agent takes over.
 */
export interface AgentChanged {
  /**
   * The event's place in its journal, from 1.
   */
  seq: number;
  /**
   * Unix time.
   */
  at: number;
  /**
   * The run's active time so far.
   */
  seconds: number;
  /**
   * The name of the job that it is about. null for an event of the run's own.
   */
  job: string | null;
  type: "agent_changed";
  agent: string;
  /**
   * 0 is the run's agent, 1 its first fallback, and so on.
   */
  place: number;
  why: string;
}
/**
 * The provider keeps the agent waiting.
 */
export interface Waiting {
  /**
   * The event's place in its journal, from 1.
   */
  seq: number;
  /**
   * Unix time.
   */
  at: number;
  /**
   * The run's active time so far.
   */
  seconds: number;
  /**
   * The name of the job that it is about. null for an event of the run's own.
   */
  job: string | null;
  type: "waiting";
  /**
   * 0 if the agent does not say.
   */
  waitSeconds: number;
  why: string;
}
/**
 * The user is asked whether the agent may do something.
 */
export interface PermissionAsked {
  /**
   * The event's place in its journal, from 1.
   */
  seq: number;
  /**
   * Unix time.
   */
  at: number;
  /**
   * The run's active time so far.
   */
  seconds: number;
  /**
   * The name of the job that it is about. null for an event of the run's own.
   */
  job: string | null;
  type: "permission_asked";
  id: string;
  title: string;
  /**
   * For a command: the `allow` entry that would let it run unasked.
   */
  allow: string | null;
}
/**
 * An action was allowed or denied.
 */
export interface PermissionAnswered {
  /**
   * The event's place in its journal, from 1.
   */
  seq: number;
  /**
   * Unix time.
   */
  at: number;
  /**
   * The run's active time so far.
   */
  seconds: number;
  /**
   * The name of the job that it is about. null for an event of the run's own.
   */
  job: string | null;
  type: "permission_answered";
  title: string;
  answer: "once" | "run" | "deny";
  /**
   * Identifies the action, for an answer that holds for the whole run.
   */
  key: string;
}
/**
 * An agent's call has ended.
 */
export interface AgentFinished {
  /**
   * The event's place in its journal, from 1.
   */
  seq: number;
  /**
   * Unix time.
   */
  at: number;
  /**
   * The run's active time so far.
   */
  seconds: number;
  /**
   * The name of the job that it is about. null for an event of the run's own.
   */
  job: string | null;
  /**
   * The previous snapshot, with the user's saves and commits from elsewhere merged in. The
   * round's own lines lead from there to `tree`.
   */
  before: string | null;
  /**
   * With `before`: the files in which the round's lines cannot be told from another's.
   */
  mixed: string[];
  /**
   * The first 200 files that the round changed.
   */
  files: string[];
  fileCount: number;
  /**
   * What the user's commits since the previous snapshot changed, oldest first.
   */
  committed: Change[];
  /**
   * Some of `committed` may be from commits of the agent's.
   */
  commitsInDoubt: boolean;
  /**
   * The snapshot taken after the work.
   */
  tree: string;
  /**
   * From earlier versions: ignored files that went during the work. See `ignored_changed`.
   */
  vanished: string[];
  type: "agent_finished";
  /**
   * Head and tail of the final answer.
   */
  answer: string;
  claim: boolean;
  question: string | null;
  /**
   * Its handover to later conversations.
   */
  notes: string | null;
  /**
   * Its reason why no test can show the goal, or why tests had to change.
   */
  why: string | null;
  /**
   * The message that it wrote for the work's commit.
   */
  description: string | null;
  error: string | null;
  /**
   * The call was stopped from outside: by a pause, a crash, a deadline or the budget.
   */
  interrupted: boolean;
  /**
   * How many tools it used, where the backend tells.
   */
  tools: number | null;
}
/**
 * A run with no agent has a branch or applied work to judge. Its results count as round 1.
 */
export interface ChangesSubmitted {
  /**
   * The event's place in its journal, from 1.
   */
  seq: number;
  /**
   * Unix time.
   */
  at: number;
  /**
   * The run's active time so far.
   */
  seconds: number;
  /**
   * The name of the job that it is about. null for an event of the run's own.
   */
  job: string | null;
  /**
   * The previous snapshot, with the user's saves and commits from elsewhere merged in. The
   * round's own lines lead from there to `tree`.
   */
  before: string | null;
  /**
   * With `before`: the files in which the round's lines cannot be told from another's.
   */
  mixed: string[];
  /**
   * The first 200 files that the round changed.
   */
  files: string[];
  fileCount: number;
  /**
   * What the user's commits since the previous snapshot changed, oldest first.
   */
  committed: Change[];
  /**
   * Some of `committed` may be from commits of the agent's.
   */
  commitsInDoubt: boolean;
  /**
   * The snapshot taken after the work.
   */
  tree: string;
  /**
   * From earlier versions: ignored files that went during the work. See `ignored_changed`.
   */
  vanished: string[];
  type: "changes_submitted";
}
/**
 * The files were recorded between two calls. With `before`, a round's checks changed some.
 */
export interface SnapshotTaken {
  /**
   * The event's place in its journal, from 1.
   */
  seq: number;
  /**
   * Unix time.
   */
  at: number;
  /**
   * The run's active time so far.
   */
  seconds: number;
  /**
   * The name of the job that it is about. null for an event of the run's own.
   */
  job: string | null;
  /**
   * The previous snapshot, with the user's saves and commits from elsewhere merged in. The
   * round's own lines lead from there to `tree`.
   */
  before: string | null;
  /**
   * With `before`: the files in which the round's lines cannot be told from another's.
   */
  mixed: string[];
  /**
   * The first 200 files that the round changed.
   */
  files: string[];
  fileCount: number;
  /**
   * What the user's commits since the previous snapshot changed, oldest first.
   */
  committed: Change[];
  /**
   * Some of `committed` may be from commits of the agent's.
   */
  commitsInDoubt: boolean;
  type: "snapshot_taken";
  tree: string;
  /**
   * The snapshot store's name.
   */
  store: string;
  /**
   * The change since the last snapshot is the server's edit of the plan.
   */
  tick: boolean;
  /**
   * With a run's first: its ignored files, and its ignored and empty folders, which end in /.
   */
  unkept: string[];
  /**
   * It names files whose content may not be stored, so no diff or undo is offered.
   */
  lacksContent: boolean;
}
/**
 * Files have changed in a call that is still going on.
 */
export interface FilesWritten {
  /**
   * The event's place in its journal, from 1.
   */
  seq: number;
  /**
   * Unix time.
   */
  at: number;
  /**
   * The run's active time so far.
   */
  seconds: number;
  /**
   * The name of the job that it is about. null for an event of the run's own.
   */
  job: string | null;
  type: "files_written";
  /**
   * What each holds now; null if it is gone.
   */
  blobs: {
    [k: string]: string | null;
  };
}
/**
 * The run works on this commit and branch from now on.
 */
export interface HeadSeen {
  /**
   * The event's place in its journal, from 1.
   */
  seq: number;
  /**
   * Unix time.
   */
  at: number;
  /**
   * The run's active time so far.
   */
  seconds: number;
  /**
   * The name of the job that it is about. null for an event of the run's own.
   */
  job: string | null;
  type: "head_seen";
  head: Head;
  /**
   * Given the first time.
   */
  history: History | null;
}
/**
 * A repository's HEAD.
 */
export interface Head {
  /**
   * null before the first commit.
   */
  commit: string | null;
  /**
   * null if HEAD is detached.
   */
  branch: string | null;
  /**
   * What git is in the middle of.
   */
  operation: ("merge" | "rebase") | null;
}
/**
 * What a repository had when a run began. It tells commits from elsewhere from the run's.
 */
export interface History {
  branches: string[];
  /**
   * A digest of the newest entry in HEAD's reflog.
   */
  reflog: string;
}
/**
 * Commits from elsewhere have come in, and are part of the starting files.
 */
export interface StartMoved {
  /**
   * The event's place in its journal, from 1.
   */
  seq: number;
  /**
   * Unix time.
   */
  at: number;
  /**
   * The run's active time so far.
   */
  seconds: number;
  /**
   * The name of the job that it is about. null for an event of the run's own.
   */
  job: string | null;
  type: "start_moved";
  commits: number;
  /**
   * The first 200 files that they changed.
   */
  files: string[];
  fileCount: number;
  /**
   * What each snapshot of starting files has become.
   */
  trees: {
    [k: string]: string;
  };
}
/**
 * Files that snapshots leave out though they are not ignored.
 */
export interface FilesSkipped {
  /**
   * The event's place in its journal, from 1.
   */
  seq: number;
  /**
   * Unix time.
   */
  at: number;
  /**
   * The run's active time so far.
   */
  seconds: number;
  /**
   * The name of the job that it is about. null for an event of the run's own.
   */
  job: string | null;
  type: "files_skipped";
  /**
   * Why, by path.
   */
  files: {
    [k: string]: string;
  };
}
/**
 * Ignored files were added, changed or deleted in the latest round.
 */
export interface IgnoredChanged {
  /**
   * The event's place in its journal, from 1.
   */
  seq: number;
  /**
   * Unix time.
   */
  at: number;
  /**
   * The run's active time so far.
   */
  seconds: number;
  /**
   * The name of the job that it is about. null for an event of the run's own.
   */
  job: string | null;
  type: "ignored_changed";
  /**
   * `unknown` after a crash: the agent, or the user since.
   */
  by: "agent" | "checks" | "unknown";
  /**
   * A version of which there is no copy has an empty mode. A folder with too many files is one
   * path, which ends in /.
   */
  changes: Change[];
}
/**
 * The checks have run on today's files.
 */
export interface ChecksFinished {
  /**
   * The event's place in its journal, from 1.
   */
  seq: number;
  /**
   * Unix time.
   */
  at: number;
  /**
   * The run's active time so far.
   */
  seconds: number;
  /**
   * The name of the job that it is about. null for an event of the run's own.
   */
  job: string | null;
  type: "checks_finished";
  results: CheckResult[];
  /**
   * With today's tests, whatever became of the starting ones. null for a partial run.
   */
  proof: Proof | null;
}
/**
 * How one run of a check went, with its output and its failures.
 */
export interface CheckResult {
  command: string;
  /**
   * Exit code 0, in time, and no test reported as failed.
   */
  passed: boolean;
  /**
   * null after a timeout.
   */
  exitCode: number | null;
  timedOut: boolean;
  /**
   * After a timeout: the ids of the tests that were still running, or else of their files.
   */
  hanging: string[];
  seconds: number;
  /**
   * The number of failures, if the report or the output tells it.
   */
  failing: number | null;
  /**
   * The ids of up to 50 tests that failed: one of each cause, then a second, and so on.
   */
  failedTests: string[];
  /**
   * The 5 commonest causes of those failures. Empty if no two tests have the same.
   */
  causes: Cause[];
  vanished: Vanished | null;
  /**
   * How many test files that did not load at the start still show no test.
   */
  unloaded: number;
  /**
   * It has no report, and a pipe or a loop in it may have dropped a failure's exit code.
   */
  exitIsUnsure: boolean;
  /**
   * null if there is no report, and the output has no summary of a known test runner.
   */
  tests: Tally | null;
  /**
   * null if no runner reported, so that the exit code alone judges the check.
   */
  report: Reported | null;
  /**
   * Only the files whose tests were failing were run.
   */
  partial: boolean;
  /**
   * Of stdout and stderr together: the head, the tail, and errors from between them.
   */
  output: string;
  /**
   * The name under which more of it is kept, if it is cut here. `ralph/output` reads that.
   */
  storedOutput: string | null;
  findings: Finding[];
  /**
   * The first 50 failures that do not count against it.
   */
  toleratedFindings: Finding[];
}
/**
 * Tests have failed and then passed on the same files.
 */
export interface FlakesFound {
  /**
   * The event's place in its journal, from 1.
   */
  seq: number;
  /**
   * Unix time.
   */
  at: number;
  /**
   * The run's active time so far.
   */
  seconds: number;
  /**
   * The name of the job that it is about. null for an event of the run's own.
   */
  job: string | null;
  type: "flakes_found";
  /**
   * The ids of those that were not yet known to be flaky.
   */
  tests: string[];
}
/**
 * The choice that `oldFailures` asks for is made, so that setting is `fix` from now on.
 */
export interface OldFailuresChosen {
  /**
   * The event's place in its journal, from 1.
   */
  seq: number;
  /**
   * Unix time.
   */
  at: number;
  /**
   * The run's active time so far.
   */
  seconds: number;
  /**
   * The name of the job that it is about. null for an event of the run's own.
   */
  job: string | null;
  type: "old_failures_chosen";
  /**
   * The ids that are added to `tolerate`.
   */
  tests: string[];
}
/**
 * Checks that had no result for the starting files were run on those, after work had begun.
 */
export interface BaselineTaken {
  /**
   * The event's place in its journal, from 1.
   */
  seq: number;
  /**
   * Unix time.
   */
  at: number;
  /**
   * The run's active time so far.
   */
  seconds: number;
  /**
   * The name of the job that it is about. null for an event of the run's own.
   */
  job: string | null;
  type: "baseline_taken";
  tree: string;
  results: CheckResult[];
}
/**
 * Checks are about to run on other files than today's, in a private copy of the project.
 */
export interface CheckoutUsed {
  /**
   * The event's place in its journal, from 1.
   */
  seq: number;
  /**
   * Unix time.
   */
  at: number;
  /**
   * The run's active time so far.
   */
  seconds: number;
  /**
   * The name of the job that it is about. null for an event of the run's own.
   */
  job: string | null;
  type: "checkout_used";
  /**
   * What goes back: the starting tests, the starting source, a branch's base, or every file.
   */
  purpose: "tests" | "source" | "base" | "start" | "commit" | "hidden" | "hooks";
}
/**
 * Only in runs of earlier versions: starting files were about to be put in place of today's.
 * A second one, before the swap had finished, corrects the first.
 */
export interface SwapStarted {
  /**
   * The event's place in its journal, from 1.
   */
  seq: number;
  /**
   * Unix time.
   */
  at: number;
  /**
   * The run's active time so far.
   */
  seconds: number;
  /**
   * The name of the job that it is about. null for an event of the run's own.
   */
  job: string | null;
  type: "swap_started";
  changes: Change[];
  /**
   * The snapshot store that holds both versions.
   */
  store: string | null;
  /**
   * What goes back: the starting tests, the starting source, a branch's base, or every file.
   */
  purpose: "tests" | "source" | "base" | "start" | "commit" | "hidden" | "hooks";
  /**
   * Of those files, and of the folders above them.
   */
  traits: {
    [k: string]: Traits;
  };
  /**
   * The commit and branch that are checked out.
   */
  head: string | null;
}
/**
 * What a file or folder has besides its content.
 */
export interface Traits {
  permissions: number;
  user: number;
  group: number;
}
/**
 * The files of a `swap_started` are back in place.
 */
export interface SwapFinished {
  /**
   * The event's place in its journal, from 1.
   */
  seq: number;
  /**
   * Unix time.
   */
  at: number;
  /**
   * The run's active time so far.
   */
  seconds: number;
  /**
   * The name of the job that it is about. null for an event of the run's own.
   */
  job: string | null;
  type: "swap_finished";
}
/**
 * The test guard has judged checks that pass.
 */
export interface GuardFinished {
  /**
   * The event's place in its journal, from 1.
   */
  seq: number;
  /**
   * Unix time.
   */
  at: number;
  /**
   * The run's active time so far.
   */
  seconds: number;
  /**
   * The name of the job that it is about. null for an event of the run's own.
   */
  job: string | null;
  type: "guard_finished";
  outcome: "passed" | "agent_tests" | "failed" | "inconclusive";
  /**
   * The protected files that differ from the start. Empty if it failed for another cause.
   */
  files: string[];
  /**
   * Those of them that no round changed.
   */
  users: string[];
  patch: string;
  /**
   * The checks, as run with the starting tests.
   */
  results: CheckResult[];
  /**
   * How many starting tests neither passed nor failed.
   */
  notRun: number;
  /**
   * The first 100 starting tests that fail or are missing.
   */
  tests: Finding[];
  proof: Proof | null;
  note: string;
  /**
   * Only the user can settle it, so the agent gets no repair round.
   */
  isFinal: boolean;
  /**
   * The tests are in order. The note says how a fresh install would differ.
   */
  onlyDependencies: boolean;
}
/**
 * With tests first: the tests that have been written so far were run on the old code.
 */
export interface TestsProposed {
  /**
   * The event's place in its journal, from 1.
   */
  seq: number;
  /**
   * Unix time.
   */
  at: number;
  /**
   * The run's active time so far.
   */
  seconds: number;
  /**
   * The name of the job that it is about. null for an event of the run's own.
   */
  job: string | null;
  type: "tests_proposed";
  /**
   * The tests, their data and their settings, as far as those have changed.
   */
  files: string[];
  /**
   * Up to 100 of the failures that they bring.
   */
  tests: Finding[];
  testCount: number;
  /**
   * The checks that fail with them, if no new test is reported.
   */
  checks: string[];
  /**
   * The first 100 new tests that pass already.
   */
  passing: string[];
  /**
   * The source that the agent changed too, which it must not.
   */
  source: string[];
  patch: string;
}
/**
 * The proposed tests are starting tests from now on, and the work begins.
 */
export interface TestsApproved {
  /**
   * The event's place in its journal, from 1.
   */
  seq: number;
  /**
   * Unix time.
   */
  at: number;
  /**
   * The run's active time so far.
   */
  seconds: number;
  /**
   * The name of the job that it is about. null for an event of the run's own.
   */
  job: string | null;
  type: "tests_approved";
  /**
   * The snapshot that holds the starting tests.
   */
  tree: string;
  /**
   * What it has gained in tests.
   */
  changes: Change[];
  /**
   * Those of the changes that do more than add tests.
   */
  edits: Change[];
}
/**
 * The reviewer has judged a round.
 */
export interface Reviewed {
  /**
   * The event's place in its journal, from 1.
   */
  seq: number;
  /**
   * Unix time.
   */
  at: number;
  /**
   * The run's active time so far.
   */
  seconds: number;
  /**
   * The name of the job that it is about. null for an event of the run's own.
   */
  job: string | null;
  type: "reviewed";
  done: boolean;
  notes: string;
}
/**
 * The user has left a message for the agent.
 */
export interface Steered {
  /**
   * The event's place in its journal, from 1.
   */
  seq: number;
  /**
   * Unix time.
   */
  at: number;
  /**
   * The run's active time so far.
   */
  seconds: number;
  /**
   * The name of the job that it is about. null for an event of the run's own.
   */
  job: string | null;
  type: "steered";
  message: string;
}
/**
 * The user changed these files.
 */
export interface UserSaved {
  /**
   * The event's place in its journal, from 1.
   */
  seq: number;
  /**
   * Unix time.
   */
  at: number;
  /**
   * The run's active time so far.
   */
  seconds: number;
  /**
   * The name of the job that it is about. null for an event of the run's own.
   */
  job: string | null;
  type: "user_saved";
  paths: string[];
  /**
   * What they held, for those that an editor reported.
   */
  blobs: {
    [k: string]: string;
  };
  /**
   * What they held just before, for those that an editor announced.
   */
  replaced: {
    [k: string]: string;
  };
}
/**
 * Which items of the plan count as done, by evidence or by the user's word.
 */
export interface PlanRead {
  /**
   * The event's place in its journal, from 1.
   */
  seq: number;
  /**
   * Unix time.
   */
  at: number;
  /**
   * The run's active time so far.
   */
  seconds: number;
  /**
   * The name of the job that it is about. null for an event of the run's own.
   */
  job: string | null;
  type: "plan_read";
  done: string[];
  /**
   * The new ids of items whose titles have grown, by their old ones.
   */
  renamed: {
    [k: string]: string;
  };
  /**
   * The titles of the items that the plan needs, by id; null if those have not changed.
   */
  required: {
    [k: string]: string;
  } | null;
  /**
   * The titles of open items that the agent took out, until the user has been told; null if
   * those have not changed.
   */
  dropped: string[] | null;
  /**
   * Of the file's text without its ticks; null if that has not changed.
   */
  textDigest: string | null;
}
/**
 * The plan file holds something of the agent's that has yet to be taken back.
 */
export interface PlanDoubted {
  /**
   * The event's place in its journal, from 1.
   */
  seq: number;
  /**
   * Unix time.
   */
  at: number;
  /**
   * The run's active time so far.
   */
  seconds: number;
  /**
   * The name of the job that it is about. null for an event of the run's own.
   */
  job: string | null;
  type: "plan_doubted";
  /**
   * The items whose ticks appeared during a call.
   */
  ticked: string[];
  /**
   * The agent left it unreadable, so any new tick may be the agent's.
   */
  broken: boolean;
  /**
   * Why it cannot be read, for the agent to mend.
   */
  problem: string;
}
/**
 * Work begins on an item of a plan, or on its final checks.
 */
export interface ItemStarted {
  /**
   * The event's place in its journal, from 1.
   */
  seq: number;
  /**
   * Unix time.
   */
  at: number;
  /**
   * The run's active time so far.
   */
  seconds: number;
  /**
   * The name of the job that it is about. null for an event of the run's own.
   */
  job: string | null;
  type: "item_started";
  /**
   * null for the checks that gate the plan's end.
   */
  id: string | null;
  title: string;
  index: number;
  total: number;
  objective: string;
  commands: string[];
  /**
   * Those of the commands whose tests may go on failing if they did at the item's start.
   */
  byLedger: string[];
  /**
   * How many of the commands, at their end, are only the checks of finished items.
   */
  earlier: number;
  /**
   * An outline of the plan.
   */
  context: string;
  /**
   * The item's earlier work is still in the files, and its start stands.
   */
  continued: boolean;
  /**
   * The commit and branch that are checked out.
   */
  head: string | null;
}
/**
 * An item is done, or parked.
 */
export interface ItemFinished {
  /**
   * The event's place in its journal, from 1.
   */
  seq: number;
  /**
   * Unix time.
   */
  at: number;
  /**
   * The run's active time so far.
   */
  seconds: number;
  /**
   * The name of the job that it is about. null for an event of the run's own.
   */
  job: string | null;
  type: "item_finished";
  id: string;
  title: string;
  /**
   * False: the item is parked.
   */
  done: boolean;
  evidence: ("fixed" | "still_passing" | "agent_tests" | "no_change" | "none") | null;
  goal: GoalEvidence | null;
  /**
   * The agent's reason, as in `agent_finished`.
   */
  why: string | null;
  parked: Parked | null;
  /**
   * With `proof`: for its commit.
   */
  summary: string;
  proof: string;
  /**
   * It was done with no change to any file.
   */
  unchanged: boolean;
  /**
   * When the user accepts it: the run's starting files with the item's work laid over them.
   */
  startingTree: string | null;
}
/**
 * An item that waits for the user, and why.
 */
export interface Parked {
  title: string;
  kind: "question" | "review" | "permission" | "failing";
  /**
   * With `reason`: how a goal that is no plan would have ended here.
   */
  state:
    | "idle"
    | "active"
    | "complete"
    | "failed"
    | "budget_limited"
    | "stalled"
    | "needs_review"
    | "paused";
  reason:
    | (
        | "accepted"
        | "agent_error"
        | "auth"
        | "cap_unenforceable"
        | "check_error"
        | "checks_failed"
        | "conflict"
        | "internal"
        | "max_iterations"
        | "max_turns"
        | "hours"
        | "tokens"
        | "dollars"
        | "empty_rounds"
        | "no_progress"
        | "tests_changed"
        | "guard_inconclusive"
        | "dependencies_differ"
        | "commit_unverified"
        | "goal_not_shown"
        | "tests_proposed"
        | "user"
        | "editor_closed"
        | "crashed"
        | "needs_input"
        | "head_moved"
      )
    | null;
  facts: Fact[];
  question: string | null;
  /**
   * The `allow` entry that would grant the permission.
   */
  allow: string | null;
  review: Review | null;
  /**
   * The facts, in a terminal's words.
   */
  why: string;
}
/**
 * An item is dropped from the run.
 */
export interface ItemSkipped {
  /**
   * The event's place in its journal, from 1.
   */
  seq: number;
  /**
   * Unix time.
   */
  at: number;
  /**
   * The run's active time so far.
   */
  seconds: number;
  /**
   * The name of the job that it is about. null for an event of the run's own.
   */
  job: string | null;
  type: "item_skipped";
  id: string;
  title: string;
  /**
   * The skipped item that it depends on, if that is the cause.
   */
  after: string | null;
}
/**
 * The user has taken up parked or skipped items, or allowed commands, in an active run.
 */
export interface ItemsAnswered {
  /**
   * The event's place in its journal, from 1.
   */
  seq: number;
  /**
   * Unix time.
   */
  at: number;
  /**
   * The run's active time so far.
   */
  seconds: number;
  /**
   * The name of the job that it is about. null for an event of the run's own.
   */
  job: string | null;
  type: "items_answered";
  items: string[];
  /**
   * As in `run_resumed`.
   */
  answers: {
    [k: string]: string;
  };
  /**
   * Further command prefixes that the agent may run without asking.
   */
  allow: string[];
}
/**
 * The user has accepted or skipped an item. The run acts on that as soon as it can.
 */
export interface ItemDecided {
  /**
   * The event's place in its journal, from 1.
   */
  seq: number;
  /**
   * Unix time.
   */
  at: number;
  /**
   * The run's active time so far.
   */
  seconds: number;
  /**
   * The name of the job that it is about. null for an event of the run's own.
   */
  job: string | null;
  type: "item_decided";
  id: string;
  decision: "accept" | "skip";
}
/**
 * An agent begins on an item or an attempt, in a place of its own.
 */
export interface JobStarted {
  /**
   * The event's place in its journal, from 1.
   */
  seq: number;
  /**
   * Unix time.
   */
  at: number;
  /**
   * The run's active time so far.
   */
  seconds: number;
  /**
   * The name of the job that it is about. null for an event of the run's own.
   */
  job: string | null;
  type: "job_started";
  /**
   * The item's id, or the attempt's name. The job's own events have it as their `job`.
   */
  name: string;
  title: string;
  workdir: string;
  /**
   * Which agent of the setting `race` does the work, from 0.
   */
  racer: number | null;
}
/**
 * A job has stopped, and its work is kept. Complete work now waits to land.
 */
export interface JobEnded {
  /**
   * The event's place in its journal, from 1.
   */
  seq: number;
  /**
   * Unix time.
   */
  at: number;
  /**
   * The run's active time so far.
   */
  seconds: number;
  /**
   * The name of the job that it is about. null for an event of the run's own.
   */
  job: string | null;
  type: "job_ended";
  name: string;
  state:
    | "idle"
    | "active"
    | "complete"
    | "failed"
    | "budget_limited"
    | "stalled"
    | "needs_review"
    | "paused";
  reason:
    | (
        | "accepted"
        | "agent_error"
        | "auth"
        | "cap_unenforceable"
        | "check_error"
        | "checks_failed"
        | "conflict"
        | "internal"
        | "max_iterations"
        | "max_turns"
        | "hours"
        | "tokens"
        | "dollars"
        | "empty_rounds"
        | "no_progress"
        | "tests_changed"
        | "guard_inconclusive"
        | "dependencies_differ"
        | "commit_unverified"
        | "goal_not_shown"
        | "tests_proposed"
        | "user"
        | "editor_closed"
        | "crashed"
        | "needs_input"
        | "head_moved"
      )
    | null;
  facts: Fact[];
  evidence: ("fixed" | "still_passing" | "agent_tests" | "no_change" | "none") | null;
  /**
   * Its work, in the run's own snapshot store.
   */
  changes: Change[];
  /**
   * Unless it is complete: snapshots of just those files, before and after.
   */
  trees: string[];
  answer: string;
  why: string | null;
  description: string | null;
  question: string | null;
  goal: GoalEvidence | null;
  failing: number;
  /**
   * For an attempt: how many its work adds and removes.
   */
  lines: number;
  parked: Parked | null;
}
/**
 * A job's work is about to be merged into the run's files, and judged there.
 */
export interface LandingStarted {
  /**
   * The event's place in its journal, from 1.
   */
  seq: number;
  /**
   * Unix time.
   */
  at: number;
  /**
   * The run's active time so far.
   */
  seconds: number;
  /**
   * The name of the job that it is about. null for an event of the run's own.
   */
  job: string | null;
  type: "landing_started";
  name: string;
  title: string;
}
/**
 * An item could not land, and goes back to its agent.
 */
export interface ItemReturned {
  /**
   * The event's place in its journal, from 1.
   */
  seq: number;
  /**
   * Unix time.
   */
  at: number;
  /**
   * The run's active time so far.
   */
  seconds: number;
  /**
   * The name of the job that it is about. null for an event of the run's own.
   */
  job: string | null;
  type: "item_returned";
  id: string;
  title: string;
  cause: string;
  /**
   * The checks passed on the merged files, and the guard or the commit did not.
   */
  isObjection: boolean;
}
/**
 * These files are about to be changed. After a kill, the move is finished from this.
 */
export interface UndoStarted {
  /**
   * The event's place in its journal, from 1.
   */
  seq: number;
  /**
   * Unix time.
   */
  at: number;
  /**
   * The run's active time so far.
   */
  seconds: number;
  /**
   * The name of the job that it is about. null for an event of the run's own.
   */
  job: string | null;
  type: "undo_started";
  before: string;
  toRound: number | null;
  changes: Change[];
  head: string | null;
  /**
   * Files also move when an item's work is set aside or comes back, and for `apply`.
   */
  purpose: "undo" | "aside" | "back" | "apply";
  item: string | null;
  /**
   * The files will not be just as that round left them: some keep edits of the user's or stay as
   * they are, or only one is taken back.
   */
  mixed: boolean;
  /**
   * The changes to ignored files. Their content is in no snapshot.
   */
  ignored: Change[];
  /**
   * If one file is taken back alone: the round that it goes back to. The rest stay at
   * `to_round`.
   */
  fileToRound: number | null;
  /**
   * The finished items of whose work this undo and earlier ones leave nothing in the files.
   */
  emptied: string[];
}
/**
 * The last `undo_started` could not be made whole. Its files are as they were before it.
 */
export interface UndoAbandoned {
  /**
   * The event's place in its journal, from 1.
   */
  seq: number;
  /**
   * Unix time.
   */
  at: number;
  /**
   * The run's active time so far.
   */
  seconds: number;
  /**
   * The name of the job that it is about. null for an event of the run's own.
   */
  job: string | null;
  type: "undo_abandoned";
}
/**
 * The files of the last `undo_started` have been changed.
 */
export interface Undone {
  /**
   * The event's place in its journal, from 1.
   */
  seq: number;
  /**
   * Unix time.
   */
  at: number;
  /**
   * The run's active time so far.
   */
  seconds: number;
  /**
   * The name of the job that it is about. null for an event of the run's own.
   */
  job: string | null;
  type: "undone";
  before: string;
  after: string;
  toRound: number | null;
  files: string[];
  purpose: "undo" | "aside" | "back" | "apply";
  item: string | null;
  /**
   * For work that is set aside: the changes that bring it back.
   */
  back: Change[];
  /**
   * As in `undo_started`.
   */
  mixed: boolean;
  /**
   * The changes to those of the files that are ignored.
   */
  ignored: Change[];
  /**
   * As in `undo_started`.
   */
  fileToRound: number | null;
  /**
   * As in `undo_started`.
   */
  emptied: string[];
}
/**
 * The worktree has its dependencies, and has been set up.
 */
export interface WorktreeReady {
  /**
   * The event's place in its journal, from 1.
   */
  seq: number;
  /**
   * Unix time.
   */
  at: number;
  /**
   * The run's active time so far.
   */
  seconds: number;
  /**
   * The name of the job that it is about. null for an event of the run's own.
   */
  job: string | null;
  type: "worktree_ready";
  /**
   * The folders of dependencies.
   */
  cloned: string[];
}
/**
 * The worktree is gone. Its branch stays.
 */
export interface WorktreeRemoved {
  /**
   * The event's place in its journal, from 1.
   */
  seq: number;
  /**
   * Unix time.
   */
  at: number;
  /**
   * The run's active time so far.
   */
  seconds: number;
  /**
   * The name of the job that it is about. null for an event of the run's own.
   */
  job: string | null;
  type: "worktree_removed";
  /**
   * The branch that holds what was not committed.
   */
  keptOn: string | null;
  /**
   * It was a merge's own, and its branch has gone too.
   */
  ofMerge: boolean;
}
/**
 * The run's branch was found renamed, deleted, or without commits that the run had made.
 */
export interface BranchRestored {
  /**
   * The event's place in its journal, from 1.
   */
  seq: number;
  /**
   * Unix time.
   */
  at: number;
  /**
   * The run's active time so far.
   */
  seconds: number;
  /**
   * The name of the job that it is about. null for an event of the run's own.
   */
  job: string | null;
  type: "branch_restored";
  /**
   * The run's commits that it no longer led to.
   */
  dropped: string[];
  /**
   * What was done about that, if anything could be.
   */
  note: string;
}
/**
 * The commit that passing work would make has been judged, before the verdict.
 */
export interface CommitJudged {
  /**
   * The event's place in its journal, from 1.
   */
  seq: number;
  /**
   * Unix time.
   */
  at: number;
  /**
   * The run's active time so far.
   */
  seconds: number;
  /**
   * The name of the job that it is about. null for an event of the run's own.
   */
  job: string | null;
  type: "commit_judged";
  parent: string;
  /**
   * In the user's repository. It is what lands on the branch.
   */
  tree: string;
  outcome: "passed" | "with_users_files" | "failed" | "inconclusive";
  /**
   * The checks, as run in a clone. Empty if a clone would hold just what they saw in place.
   */
  results: CheckResult[];
  /**
   * The titles of the finished items whose work it takes back, by their commits.
   */
  lost: {
    [k: string]: string;
  };
  /**
   * If it is not fine: the first 100 paths that a clone has otherwise, each with the cause.
   */
  missed: {
    [k: string]:
      | "ignored"
      | "nested"
      | "large"
      | "unseen"
      | "empty"
      | "converted"
      | "committed"
      | "late"
      | "linked"
      | "cached";
  };
  /**
   * If it is not fine: the first 100 paths that git tracks only in a clone, or only in place.
   */
  unlisted: string[];
  /**
   * The first 100 of the user's uncommitted files, if the checks need any of them.
   */
  users: string[];
  /**
   * The first 100 that the branch would gain.
   */
  secrets: AddedSecret[];
  /**
   * It has work outside the project's folder, as in a sibling package. No snapshot shows that.
   */
  outsideWork: boolean;
  note: string;
  item: string | null;
  /**
   * By a git hook.
   */
  rejection: Rejection | null;
  /**
   * If hooks ran: the commit's message, as they left it.
   */
  message: string;
  /**
   * The lines of that message on what was verified.
   */
  proof: string;
}
/**
 * Where a commit has a secret. The value itself is never recorded.
 */
export interface AddedSecret {
  /**
   * From the top of the repository.
   */
  path: string;
  line: number;
  /**
   * The variable that holds the value, or the scanner's rule.
   */
  kind: string;
  /**
   * It is known by value. Otherwise it only looks like a secret.
   */
  isKnown: boolean;
  /**
   * The agent's own commit that holds it; null for the commit that was to be made.
   */
  commit: string | null;
}
/**
 * A git hook's refusal of a commit.
 */
export interface Rejection {
  /**
   * Such as pre-commit.
   */
  hook: string;
  /**
   * settings: it passes only with the commit's own changes to the hooks or their settings.
   * rewrites: it never stops changing files. old_failure: it fails in the same way without the work.
   * broken: it cannot run here.
   */
  cause: "files" | "message" | "settings" | "rewrites" | "old_failure" | "broken";
  /**
   * Such as "failed (exit 1)".
   */
  how: string;
  output: string;
  /**
   * The settings, or the files that it rewrites.
   */
  files: string[];
  /**
   * The agent has had a round to answer it, and has come no further.
   */
  isRepeated: boolean;
}
/**
 * The pre-commit hook has changed files of finished work, which is now checked again.
 */
export interface HooksFixed {
  /**
   * The event's place in its journal, from 1.
   */
  seq: number;
  /**
   * Unix time.
   */
  at: number;
  /**
   * The run's active time so far.
   */
  seconds: number;
  /**
   * The name of the job that it is about. null for an event of the run's own.
   */
  job: string | null;
  type: "hooks_fixed";
  round: number;
  /**
   * What the hook made of the commit's tree.
   */
  tree: string;
  files: string[];
}
/**
 * Finished work has been put on the run's branch.
 */
export interface Committed {
  /**
   * The event's place in its journal, from 1.
   */
  seq: number;
  /**
   * Unix time.
   */
  at: number;
  /**
   * The run's active time so far.
   */
  seconds: number;
  /**
   * The name of the job that it is about. null for an event of the run's own.
   */
  job: string | null;
  type: "committed";
  item: string | null;
  /**
   * null if there was nothing to commit.
   */
  commit: string | null;
  files: string[];
  notes: string[];
  /**
   * It is on a merge's own branch, and only its tree and its message will be kept.
   */
  ofMerge: boolean;
  /**
   * It follows an undo.
   */
  takesBack: boolean;
  /**
   * The item had been verified, but the branch or the files changed before its commit.
   */
  unproven: boolean;
  /**
   * The user has settled its work, which was not judged.
   */
  accepted: boolean;
}
/**
 * The work is about to be merged into the workspace.
 */
export interface Applied {
  /**
   * The event's place in its journal, from 1.
   */
  seq: number;
  /**
   * Unix time.
   */
  at: number;
  /**
   * The run's active time so far.
   */
  seconds: number;
  /**
   * The name of the job that it is about. null for an event of the run's own.
   */
  job: string | null;
  type: "applied";
  /**
   * The run that does so.
   */
  by: string;
  tree: string;
  /**
   * It writes no file: all that it brings is conflicts for the user to settle.
   */
  isEmpty: boolean;
}
/**
 * Both sides of the run's merge are in its files.
 */
export interface WorkMerged {
  /**
   * The event's place in its journal, from 1.
   */
  seq: number;
  /**
   * Unix time.
   */
  at: number;
  /**
   * The run's active time so far.
   */
  seconds: number;
  /**
   * The name of the job that it is about. null for an event of the run's own.
   */
  job: string | null;
  type: "work_merged";
  /**
   * By path.
   */
  conflicts: {
    [k: string]:
      "markers" | "deleted_by_work" | "deleted_by_base" | "unmergeable" | "renamed" | "displaced";
  };
}
/**
 * These files of a merge still hold conflict markers, and no others do.
 */
export interface MarkersFound {
  /**
   * The event's place in its journal, from 1.
   */
  seq: number;
  /**
   * Unix time.
   */
  at: number;
  /**
   * The run's active time so far.
   */
  seconds: number;
  /**
   * The name of the job that it is about. null for an event of the run's own.
   */
  job: string | null;
  type: "markers_found";
  files: string[];
}
/**
 * A sync has put a merge commit on the run's branch.
 */
export interface Synced {
  /**
   * The event's place in its journal, from 1.
   */
  seq: number;
  /**
   * Unix time.
   */
  at: number;
  /**
   * The run's active time so far.
   */
  seconds: number;
  /**
   * The name of the job that it is about. null for an event of the run's own.
   */
  job: string | null;
  type: "synced";
  /**
   * The run that made it.
   */
  by: string;
  base: string;
  commit: string;
  /**
   * Those in which the branch now differs from the base.
   */
  files: string[];
  /**
   * With `tree`, for a worktree: the snapshot from which the run's work now leads.
   */
  start: string | null;
  /**
   * The snapshot of the merged files.
   */
  tree: string | null;
}
/**
 * Something for the user to read in the log.
 */
export interface Notice {
  /**
   * The event's place in its journal, from 1.
   */
  seq: number;
  /**
   * Unix time.
   */
  at: number;
  /**
   * The run's active time so far.
   */
  seconds: number;
  /**
   * The name of the job that it is about. null for an event of the run's own.
   */
  job: string | null;
  type: "notice";
  message: string;
  /**
   * What to do about it.
   */
  hint: Hint | null;
}
/**
 * Until it ends, the run belongs to no editor or terminal.
 */
export interface Detached {
  /**
   * The event's place in its journal, from 1.
   */
  seq: number;
  /**
   * Unix time.
   */
  at: number;
  /**
   * The run's active time so far.
   */
  seconds: number;
  /**
   * The name of the job that it is about. null for an event of the run's own.
   */
  job: string | null;
  type: "detached";
}
/**
 * A run that was detached in mid-work goes on in its own process, as after a resume.
 */
export interface HandedOver {
  /**
   * The event's place in its journal, from 1.
   */
  seq: number;
  /**
   * Unix time.
   */
  at: number;
  /**
   * The run's active time so far.
   */
  seconds: number;
  /**
   * The name of the job that it is about. null for an event of the run's own.
   */
  job: string | null;
  type: "handed_over";
  /**
   * The process that drove it until now ended without warning.
   */
  afterKill: boolean;
}
/**
 * What a call or a check had started was still running when it ended.
 */
export interface ProcessesEnded {
  /**
   * The event's place in its journal, from 1.
   */
  seq: number;
  /**
   * Unix time.
   */
  at: number;
  /**
   * The run's active time so far.
   */
  seconds: number;
  /**
   * The name of the job that it is about. null for an event of the run's own.
   */
  job: string | null;
  type: "processes_ended";
  names: string[];
}
/**
 * Records time and spend during a long silence, so that a crash cannot lose them.
 */
export interface Heartbeat {
  /**
   * The event's place in its journal, from 1.
   */
  seq: number;
  /**
   * Unix time.
   */
  at: number;
  /**
   * The run's active time so far.
   */
  seconds: number;
  /**
   * The name of the job that it is about. null for an event of the run's own.
   */
  job: string | null;
  type: "heartbeat";
  /**
   * An estimate of what the call in flight has used and not yet reported.
   */
  unreported: Usage | null;
}
/**
 * Stands for a skippable event that a later version wrote.
 */
export interface Skipped {
  /**
   * The event's place in its journal, from 1.
   */
  seq: number;
  /**
   * Unix time.
   */
  at: number;
  /**
   * The run's active time so far.
   */
  seconds: number;
  /**
   * The name of the job that it is about. null for an event of the run's own.
   */
  job: string | null;
  type: "skipped";
}
/**
 * A run's report, as data and as Markdown.
 */
export interface Report {
  status: Status;
  items: ItemReport[];
  markdown: string;
}
/**
 * The work on one item, or on a goal.
 */
export interface ItemReport {
  /**
   * null for a goal that is no plan, and for the checks that gate a plan's end.
   */
  id: string | null;
  title: string;
  state: "open" | "active" | "done" | "parked" | "skipped";
  question: string | null;
  /**
   * It is done, and a test or a check that fails on the code before it passes now.
   */
  goalShown: boolean;
  goal: GoalEvidence | null;
  /**
   * The agent's reason why no test can show it, or why tests had to change.
   */
  why: string | null;
  /**
   * The agent's last answer.
   */
  summary: string;
  /**
   * The first 200 that its rounds left changed.
   */
  files: string[];
  fileCount: number;
  /**
   * null without `commit` or `worktree`, and if it changed nothing.
   */
  commit: string | null;
  rounds: number;
  spend: Spend;
}
/**
 * The settings of the checks and of the guard count.
 */
export interface VerifyParams {
  /**
   * A path or file URI. Default: the first folder.
   */
  workspace?: string | null;
  /**
   * Who does the work: backend[/model[:effort]]. Default: the first installed agent CLI.
   */
  agent?: string | CommandAgent | AcpAgent | null;
  /**
   * Agents that take over, in order, at a long usage limit, repeated failures or a stall.
   *
   * @maxItems 10
   */
  fallback?: (string | CommandAgent | AcpAgent)[];
  /**
   * Who reviews, with review or in the rlar flow. Default: the same as the agent.
   */
  reviewer?: string | CommandAgent | AcpAgent | null;
  /**
   * The built-in agent's endpoint. Default: the backend's environment variable.
   */
  baseUrl?: string | null;
  /**
   * Prices of the built-in agent's models, as MODEL=INPUT,OUTPUT in dollars a million tokens.
   */
  prices?: string[];
  /**
   * What the agent is sent each round, and in which conversation. Default: stateful_ralph.
   */
  flow?: ("stateful_ralph" | "ralph_loop" | "continue_loop" | "goal" | "rlar") | null;
  /**
   * fresh_context selects the ralph_loop flow. Default: reuse_context.
   */
  executionMode?: ("reuse_context" | "fresh_context") | null;
  /**
   * The outer limit: turns in a run. Default: 5 for /goal and run, 1 for ralph/start.
   */
  maxTurns?: number | "unlimited";
  /**
   * The inner limit: rounds in a turn.
   */
  maxIterations?: number;
  verify?: VerifyInput;
  /**
   * The text of the agent's claim. Setting it makes the claim required. Default: COMPLETE.
   */
  completionPromise?: string | null;
  budget?: BudgetInput;
  /**
   * ask: all but checks and harmless commands need your approval. auto: nothing does.
   */
  permissions?: "ask" | "auto";
  /**
   * Command prefixes that the agent may run without asking.
   */
  allow?: string[];
  /**
   * auto: agents and checks run in a sandbox wherever one works. on: refuse to run without.
   */
  sandbox?: "auto" | "on" | "off";
  /**
   * Files and folders that agents and checks may read and write, besides the usual ones.
   */
  sandboxWrite?: string[];
  /**
   * Variables that the checks get although they hold the agent's key.
   */
  passEnv?: string[];
  /**
   * Globs of further files that the test guard treats as tests.
   */
  protect?: string[];
  /**
   * Globs of files that the test guard leaves to the agent.
   */
  unprotect?: string[];
  /**
   * Run the new and changed tests on the starting source, to see whether they show the goal.
   */
  prove?: boolean;
  /**
   * Work whose goal no test or check shows ends in needs_review.
   */
  requireProof?: boolean;
  /**
   * Once all is green, the reviewer reads the task and the diff, and may send the work back.
   */
  review?: boolean;
  /**
   * A conversation of its own writes failing tests for the goal, and the run pauses for them.
   */
  testsFirst?: boolean;
  /**
   * With testsFirst: go on with the proposed tests without a pause.
   */
  approveTests?: boolean;
  /**
   * A folder outside the project, whose files are laid over the finished work and must pass.
   */
  hiddenTests?: string | null;
  /**
   * Tests that may go on failing, by id. A file or a function stands for all its tests.
   */
  tolerate?: string[];
  /**
   * Every test that fails before the first round may go on failing.
   */
  tolerateFailing?: boolean;
  /**
   * ask: you pick which of the tests that fail at the start may go on failing. tolerate: all may,
   * and you pick only if one seems to be the goal's. Those that the objective names must pass.
   */
  oldFailures?: "fix" | "ask" | "tolerate";
  /**
   * Work in a git worktree on a new branch. It implies commit.
   */
  worktree?: boolean;
  /**
   * Make a commit for each finished item or goal, on a new branch ralph/NAME.
   */
  commit?: boolean;
  /**
   * The name of the run's new branch. It implies commit. Default: ralph/ and the goal's words.
   */
  branch?: string | null;
  /**
   * Run the repository's pre-commit and commit-msg hooks on each commit.
   */
  hooks?: boolean;
  /**
   * Sign off each commit in your name, as git commit --signoff does.
   */
  signoff?: boolean;
  /**
   * How many of a plan's items agents work on at once. More than 1 implies worktree.
   */
  jobs?: number;
  /**
   * How many checks may run at once, as for suites that share a database. Default: one a job.
   */
  checkJobs?: number | null;
  /**
   * How many tries the agent makes at a goal at once. More than 1 implies worktree.
   */
  attempts?: number;
  /**
   * Further agents, each of which makes one try at the goal. It implies worktree.
   *
   * @maxItems 10
   */
  race?: (string | CommandAgent | AcpAgent)[];
  /**
   * A shell command to run in a new worktree, before the first checks.
   */
  setup?: string | null;
  /**
   * Seconds after which an agent call is ended. Default: 3600; none in the goal flow.
   */
  roundTimeoutSeconds?: number | null;
  /**
   * Seconds after which an unanswered permission prompt pauses the run, or parks its item.
   */
  permissionTimeoutSeconds?: number;
  /**
   * The run goes on when its editor or terminal closes.
   */
  detach?: boolean;
  /**
   * A shell command to run when the run ends or asks a permission. Its stdin is the Status.
   */
  notify?: string | null;
  /**
   * A branch or commit. Its merge base with HEAD is the start, and the working tree the end.
   */
  base: string;
}
/**
 * Names the rounds to list.
 */
export interface RoundsParams {
  /**
   * A path or file URI. Default: the first folder.
   */
  workspace?: string | null;
  /**
   * Default: the workspace's latest run.
   */
  runId?: string | null;
  /**
   * Only this round; 0 is the baseline.
   */
  round?: number | null;
}
/**
 * A run, round by round.
 */
export interface Rounds {
  runId: string;
  rounds: RoundInfo[];
  /**
   * A plan's items, in the order of its file.
   */
  items: ItemInfo[];
}
/**
 * What one round changed, and what its checks said.
 */
export interface RoundInfo {
  /**
   * 0 is the baseline.
   */
  round: number;
  /**
   * The id of the plan's item that it worked on. null for the baseline and the final checks.
   */
  item: string | null;
  /**
   * Unix time of its start.
   */
  at: number | null;
  /**
   * An undo has taken its work back.
   */
  undone: boolean;
  /**
   * It is the latest that was checked and not undone, so its checks describe the files.
   */
  current: boolean;
  /**
   * `objected`: the checks passed, and the guard did not.
   */
  outcome: "unchecked" | "failed" | "objected" | "tolerated" | "passed";
  /**
   * How it came out, in a few words.
   */
  summary: string;
  /**
   * An excerpt.
   */
  answer: string;
  /**
   * The same without its closing tag, for people to read.
   */
  said: string;
  /**
   * The first 200.
   */
  files: string[];
  fileCount: number;
  checks: RoundCheck[];
  /**
   * The checks have their findings and output. Of all a run's rounds only the latest 50 do; ask
   * for an earlier one by its number.
   */
  detailed: boolean;
  /**
   * What the guard held against checks that passed: starting tests that did not, and flags.
   */
  objections: Finding[];
  /**
   * With the starting tests, if those failed. null if the checks did not run.
   */
  failing: number | null;
  /**
   * This is the first round that had the fewest failures.
   */
  best: boolean;
}
/**
 * A check's result in a round.
 */
export interface RoundCheck {
  command: string;
  /**
   * Exit code 0, in time, and no test reported as failed.
   */
  passed: boolean;
  /**
   * null after a timeout.
   */
  exitCode: number | null;
  timedOut: boolean;
  /**
   * After a timeout: the ids of the tests that were still running, or else of their files.
   */
  hanging: string[];
  seconds: number;
  /**
   * The number of failures, if the report or the output tells it.
   */
  failing: number | null;
  /**
   * The ids of up to 50 tests that failed: one of each cause, then a second, and so on.
   */
  failedTests: string[];
  /**
   * The 5 commonest causes of those failures. Empty if no two tests have the same.
   */
  causes: Cause[];
  vanished: Vanished | null;
  /**
   * How many test files that did not load at the start still show no test.
   */
  unloaded: number;
  /**
   * It has no report, and a pipe or a loop in it may have dropped a failure's exit code.
   */
  exitIsUnsure: boolean;
  /**
   * null if there is no report, and the output has no summary of a known test runner.
   */
  tests: Tally | null;
  /**
   * null if no runner reported, so that the exit code alone judges the check.
   */
  report: Reported | null;
  /**
   * Only the files whose tests were failing were run.
   */
  partial: boolean;
  /**
   * Of stdout and stderr together: the head, the tail, and errors from between them.
   */
  output: string;
  /**
   * The name under which more of it is kept, if it is cut here. `ralph/output` reads that.
   */
  storedOutput: string | null;
  findings: Finding[];
  /**
   * The first 50 failures that do not count against it.
   */
  toleratedFindings: Finding[];
  /**
   * The result in a few words.
   */
  label: string;
}
/**
 * One item of a plan, and its state.
 */
export interface ItemInfo {
  id: string;
  title: string;
  state: "open" | "active" | "done" | "parked" | "skipped";
}
/**
 * Names one check of one round.
 */
export interface OutputParams {
  /**
   * A path or file URI. Default: the first folder.
   */
  workspace?: string | null;
  /**
   * Default: the workspace's latest run.
   */
  runId?: string | null;
  /**
   * 0 is the baseline.
   */
  round: number;
  /**
   * The check's place in the round's `checks`, from 0.
   */
  check?: number;
}
/**
 * What a check printed.
 */
export interface Output {
  runId: string;
  command: string;
  /**
   * Inert text: the command, how it came out, and what it printed.
   */
  text: string;
}
/**
 * Work that needs review, as it is now.
 */
export interface Reviewing {
  runId: string;
  item: string | null;
  /**
   * Each starting test that does not pass, with its message, and then the patch.
   */
  markdown: string;
  /**
   * Those tests, and the flags.
   */
  places: Finding[];
  /**
   * The changed tests and the flagged files. `before` is the starting version. `after` is what
   * is on disk, or for an item whose work is set aside, that work.
   */
  files: FileDiff[];
  /**
   * `after` is the file in `workdir`, so a client may show that file itself.
   */
  onDisk: boolean;
  workdir: string;
  /**
   * Accept and Reject, and for an item Skip. A branch that was judged has none.
   */
  steps: Step[];
}
/**
 * One changed file, with its two texts and its patch.
 */
export interface FileDiff {
  /**
   * Relative to the workspace, with forward slashes.
   */
  path: string;
  change: "added" | "modified" | "deleted";
  /**
   * null for an added file, or where `omitted` says why.
   */
  before: string | null;
  after: string | null;
  /**
   * A unified diff.
   */
  patch: string;
  /**
   * Lines.
   */
  added: number;
  removed: number;
  /**
   * Why the contents are left out: "binary" or "too large".
   */
  omitted: string | null;
}
/**
 * A typed line, and the request that it is for.
 */
export interface ParseParams {
  /**
   * A path or file URI. Default: the first folder.
   */
  workspace?: string | null;
  request: "goal" | "resume" | "plan" | "verify";
  /**
   * Words, then flags. The words are the objective, a resume's message, or the base to verify.
   */
  line: string;
}
/**
 * What a typed line sets.
 */
export interface Parsed {
  /**
   * For a `goal` line: `start`, or what else it asks for, such as `status`. Else the request.
   */
  verb: string;
  /**
   * With `workspace`. They are checked only when the request is sent.
   */
  params: {
    [k: string]: unknown;
  };
}
/**
 * API keys to put in force.
 */
export interface KeysParams {
  /**
   * By variable, such as OPENAI_API_KEY. null goes back to what the server was started with.
   */
  keys: {
    /**
     * This interface was referenced by `undefined`'s JSON-Schema definition
     * via the `patternProperty` "^[A-Z][A-Z0-9_]{0,60}_API_KEY$".
     */
    [k: string]: string | null;
  };
}
/**
 * Which API keys the server has.
 */
export interface Keys {
  /**
   * The variables of that kind that are set.
   */
  names: string[];
}
/**
 * Names the changes to show.
 */
export interface DiffParams {
  /**
   * A path or file URI. Default: the first folder.
   */
  workspace?: string | null;
  /**
   * Default: the workspace's latest run.
   */
  runId?: string | null;
  /**
   * The id of one item of the run's plan.
   */
  item?: string | null;
  /**
   * Default: the whole run.
   */
  round?: number | null;
  /**
   * Give only this file.
   */
  path?: string | null;
  /**
   * Give each file's counts of lines, and leave out its contents and patch.
   */
  stat?: boolean;
}
/**
 * The files that a run, an item or a round changed.
 */
export interface Diff {
  runId: string;
  round: number | null;
  files: FileDiff[];
}
/**
 * Names the round to go back to.
 */
export interface UndoParams {
  /**
   * A path or file URI. Default: the first folder.
   */
  workspace?: string | null;
  /**
   * Default: the workspace's latest run.
   */
  runId?: string | null;
  /**
   * Go back to the end of this round; 0 is the start. A later round undoes an undo.
   * Default: take back the latest round or undo.
   */
  toRound?: number | null;
  /**
   * Take back only this file, by default to the start. Absolute, or relative to the workspace.
   */
  path?: string | null;
  /**
   * Files to leave as they are, such as those that conflict.
   */
  keep?: string[];
  /**
   * List the files and change nothing.
   */
  preview?: boolean;
}
/**
 * What an undo did, or would do.
 */
export interface Undo {
  runId: string;
  toRound: number | null;
  preview: boolean;
  /**
   * The files put back, or that would be.
   */
  restored: string[];
  /**
   * Those of them that did not exist then.
   */
  deleted: string[];
  /**
   * The files left alone, because the user or a later run has had a hand in them.
   */
  conflicts: string[];
  /**
   * Those of them that do not merge. If there are any, nothing is changed: send them as `keep`
   * to undo the rest.
   */
  blocking: string[];
  /**
   * Why those are left alone, and the way on, in words.
   */
  note: string;
  /**
   * A line each for the files that are put back and deleted, then the note.
   */
  summary: string;
}
/**
 * Names a run whose branch is to be merged with newer commits, and any other settings.
 */
export interface SyncParams {
  /**
   * A path or file URI. Default: the first folder.
   */
  workspace?: string | null;
  /**
   * Default: the workspace's latest run.
   */
  runId?: string | null;
  /**
   * The id of one item of the run's plan.
   */
  item?: string | null;
  /**
   * An answer to `item`, or to the one open question. Otherwise it goes into every later prompt,
   * as with `ralph/steer`, and for a complete run it is a follow-up.
   */
  message?: string | null;
  /**
   * Start a new conversation from the task and the memory.
   */
  fresh?: boolean;
  /**
   * Who goes on with the work, in a new conversation.
   */
  agent?: string | CommandAgent | AcpAgent | null;
  /**
   * Agents that take over, in order, at a long usage limit, repeated failures or a stall.
   */
  fallback?: (string | CommandAgent | AcpAgent)[] | null;
  /**
   * The built-in agent's endpoint. Default: the backend's environment variable.
   */
  baseUrl?: string | null;
  /**
   * Prices for the calls from now on, in place of those given before.
   */
  prices?: string[] | null;
  /**
   * The new total, counting the turns already taken.
   */
  maxTurns?: number | "unlimited" | null;
  /**
   * The inner limit: rounds in a turn.
   */
  maxIterations?: number | null;
  verify?: ResumeVerify | null;
  /**
   * New totals, counting what is already spent. An absent key keeps its value.
   */
  budget?: BudgetInput | null;
  /**
   * ask: all but checks and harmless commands need your approval. auto: nothing does.
   */
  permissions?: ("ask" | "auto") | null;
  /**
   * Further command prefixes that the agent may run without asking.
   */
  allow?: string[] | null;
  /**
   * auto: agents and checks run in a sandbox wherever one works. on: refuse to run without.
   */
  sandbox?: ("auto" | "on" | "off") | null;
  /**
   * Further places to open in the sandbox.
   */
  sandboxWrite?: string[] | null;
  /**
   * Further variables that the checks get.
   */
  passEnv?: string[] | null;
  /**
   * Further globs of files that the test guard leaves to the agent.
   */
  unprotect?: string[] | null;
  /**
   * Work whose goal no test or check shows ends in needs_review.
   */
  requireProof?: boolean | null;
  /**
   * With testsFirst: go on with the proposed tests without a pause.
   */
  approveTests?: boolean | null;
  /**
   * Tests that may go on failing, in place of those named before.
   */
  tolerate?: string[] | null;
  /**
   * Every test that fails before the first round may go on failing.
   */
  tolerateFailing?: boolean | null;
  /**
   * ask: you pick which of the tests that fail at the start may go on failing. tolerate: all may,
   * and you pick only if one seems to be the goal's. Those that the objective names must pass.
   */
  oldFailures?: ("fix" | "ask" | "tolerate") | null;
  /**
   * Run the repository's pre-commit and commit-msg hooks on each commit.
   */
  hooks?: boolean | null;
  /**
   * Sign off each commit in your name, as git commit --signoff does.
   */
  signoff?: boolean | null;
  /**
   * How many checks may run at once, as for suites that share a database. Default: one a job.
   */
  checkJobs?: number | null;
  /**
   * Go on in the background, whether or not the run was detached before.
   */
  detach?: boolean | null;
  /**
   * A shell command to run when the run ends or asks a permission. Its stdin is the Status.
   */
  notify?: string | null;
  /**
   * A branch or a commit. Default: the branch that the run started from.
   */
  base?: string | null;
}
/**
 * Names a run whose work is to be merged into the workspace.
 */
export interface ApplyParams {
  /**
   * A path or file URI. Default: the first folder.
   */
  workspace?: string | null;
  /**
   * Default: the workspace's latest run.
   */
  runId?: string | null;
  /**
   * Who settles conflicts: the run's agent, in a copy, or the user, by markers in the files.
   * Default: at a conflict, nothing is changed.
   */
  resolve?: ("agent" | "hand") | null;
}
/**
 * The result of merging a worktree's work into the workspace.
 */
export interface Apply {
  status: Status;
  /**
   * Those that changed in the workspace.
   */
  files: string[];
  /**
   * If there are any, nothing was changed, unless they are to be settled by hand.
   */
  conflicts: string[];
}
/**
 * Names a run whose worktree is to go.
 */
export interface DiscardParams {
  /**
   * A path or file URI. Default: the first folder.
   */
  workspace?: string | null;
  /**
   * Default: the workspace's latest run.
   */
  runId?: string | null;
  /**
   * Do not keep work that is on no branch, and destroy ignored files.
   */
  force?: boolean;
}
/**
 * What is left of a worktree.
 */
export interface Discard {
  status: Status;
  /**
   * A further branch, with the work that was not committed.
   */
  unfinishedBranch: string | null;
  /**
   * False if the worktree was gone already.
   */
  removed: boolean;
  /**
   * Where the work is kept, in words.
   */
  summary: string;
}
/**
 * What a client may offer when it starts a goal.
 */
export interface Options {
  workspace: string;
  settings: Settings;
  /**
   * Suggested from the project's files; never run unasked.
   */
  checks: string[];
  /**
   * The installed agent CLIs.
   */
  agents: Choice[];
  flows: Choice[];
  /**
   * The branch to propose for `ralph/verify`. null outside git, or if none is likely.
   */
  base: string | null;
}
/**
 * The part of a spec that editor settings and config files may give.
 */
export interface Settings {
  /**
   * Who does the work: backend[/model[:effort]]. Default: the first installed agent CLI.
   */
  agent: string | CommandAgent | AcpAgent | null;
  /**
   * Agents that take over, in order, at a long usage limit, repeated failures or a stall.
   *
   * @maxItems 10
   */
  fallback: (string | CommandAgent | AcpAgent)[];
  /**
   * Who reviews, with review or in the rlar flow. Default: the same as the agent.
   */
  reviewer: string | CommandAgent | AcpAgent | null;
  /**
   * The built-in agent's endpoint. Default: the backend's environment variable.
   */
  baseUrl: string | null;
  /**
   * Prices of the built-in agent's models, as MODEL=INPUT,OUTPUT in dollars a million tokens.
   */
  prices: string[];
  /**
   * What the agent is sent each round, and in which conversation. Default: stateful_ralph.
   */
  flow: ("stateful_ralph" | "ralph_loop" | "continue_loop" | "goal" | "rlar") | null;
  /**
   * fresh_context selects the ralph_loop flow. Default: reuse_context.
   */
  executionMode: ("reuse_context" | "fresh_context") | null;
  /**
   * The outer limit: turns in a run. Default: 5 for /goal and run, 1 for ralph/start.
   */
  maxTurns: number | "unlimited";
  /**
   * The inner limit: rounds in a turn.
   */
  maxIterations: number;
  verify: Verify;
  /**
   * The text of the agent's claim. Setting it makes the claim required. Default: COMPLETE.
   */
  completionPromise: string | null;
  budget: Budget;
  /**
   * ask: all but checks and harmless commands need your approval. auto: nothing does.
   */
  permissions: "ask" | "auto";
  /**
   * Command prefixes that the agent may run without asking.
   */
  allow: string[];
  /**
   * auto: agents and checks run in a sandbox wherever one works. on: refuse to run without.
   */
  sandbox: "auto" | "on" | "off";
  /**
   * Files and folders that agents and checks may read and write, besides the usual ones.
   */
  sandboxWrite: string[];
  /**
   * Variables that the checks get although they hold the agent's key.
   */
  passEnv: string[];
  /**
   * Globs of further files that the test guard treats as tests.
   */
  protect: string[];
  /**
   * Globs of files that the test guard leaves to the agent.
   */
  unprotect: string[];
  /**
   * Run the new and changed tests on the starting source, to see whether they show the goal.
   */
  prove: boolean;
  /**
   * Work whose goal no test or check shows ends in needs_review.
   */
  requireProof: boolean;
  /**
   * Once all is green, the reviewer reads the task and the diff, and may send the work back.
   */
  review: boolean;
  /**
   * A conversation of its own writes failing tests for the goal, and the run pauses for them.
   */
  testsFirst: boolean;
  /**
   * With testsFirst: go on with the proposed tests without a pause.
   */
  approveTests: boolean;
  /**
   * A folder outside the project, whose files are laid over the finished work and must pass.
   */
  hiddenTests: string | null;
  /**
   * Tests that may go on failing, by id. A file or a function stands for all its tests.
   */
  tolerate: string[];
  /**
   * Every test that fails before the first round may go on failing.
   */
  tolerateFailing: boolean;
  /**
   * ask: you pick which of the tests that fail at the start may go on failing. tolerate: all may,
   * and you pick only if one seems to be the goal's. Those that the objective names must pass.
   */
  oldFailures: "fix" | "ask" | "tolerate";
  /**
   * Work in a git worktree on a new branch. It implies commit.
   */
  worktree: boolean;
  /**
   * Make a commit for each finished item or goal, on a new branch ralph/NAME.
   */
  commit: boolean;
  /**
   * The name of the run's new branch. It implies commit. Default: ralph/ and the goal's words.
   */
  branch: string | null;
  /**
   * Run the repository's pre-commit and commit-msg hooks on each commit.
   */
  hooks: boolean;
  /**
   * Sign off each commit in your name, as git commit --signoff does.
   */
  signoff: boolean;
  /**
   * How many of a plan's items agents work on at once. More than 1 implies worktree.
   */
  jobs: number;
  /**
   * How many checks may run at once, as for suites that share a database. Default: one a job.
   */
  checkJobs: number | null;
  /**
   * How many tries the agent makes at a goal at once. More than 1 implies worktree.
   */
  attempts: number;
  /**
   * Further agents, each of which makes one try at the goal. It implies worktree.
   *
   * @maxItems 10
   */
  race: (string | CommandAgent | AcpAgent)[];
  /**
   * A shell command to run in a new worktree, before the first checks.
   */
  setup: string | null;
  /**
   * Seconds after which an agent call is ended. Default: 3600; none in the goal flow.
   */
  roundTimeoutSeconds: number | null;
  /**
   * Seconds after which an unanswered permission prompt pauses the run, or parks its item.
   */
  permissionTimeoutSeconds: number;
  /**
   * The run goes on when its editor or terminal closes.
   */
  detach: boolean;
  /**
   * A shell command to run when the run ends or asks a permission. Its stdin is the Status.
   */
  notify: string | null;
}
/**
 * The user's checks, which the server runs itself.
 */
export interface Verify {
  /**
   * Shell commands that must exit 0. All run, in order, in the workspace.
   */
  commands: string[];
  /**
   * Run the checks after every round. When false they run at the baseline and on a claim.
   */
  runOnEachIteration: boolean;
  /**
   * No effect: a claim is always checked. It and runOnEachIteration cannot both be off.
   */
  runBeforeCompletion: boolean;
  /**
   * Passes in a row needed to complete, for flaky suites.
   */
  repeat: number;
  /**
   * Seconds after which a check counts as failed.
   */
  timeoutSeconds: number;
  /**
   * Have test runners report each test. When false, exit codes alone judge the checks.
   */
  testReports: boolean;
  /**
   * Globs of JUnit XML files that the checks write, for runners that have no reporter.
   */
  reports: string[];
  /**
   * In a slow suite, run the failing tests' files first, and the rest only once they pass.
   */
  failingFirst: boolean;
}
/**
 * An agent or a flow to offer.
 */
export interface Choice {
  name: string;
  about: string;
}
/**
 * The params of `ralph/event`.
 */
export interface EventNotice {
  runId: string;
  workspace: string;
  event:
    | RunStarted
    | RunResumed
    | RunEnded
    | Cleared
    | TurnStarted
    | RoundStarted
    | PhaseChanged
    | AgentText
    | ToolUsed
    | Spent
    | ConversationChanged
    | AgentChanged
    | Waiting
    | PermissionAsked
    | PermissionAnswered
    | AgentFinished
    | ChangesSubmitted
    | SnapshotTaken
    | FilesWritten
    | HeadSeen
    | StartMoved
    | FilesSkipped
    | IgnoredChanged
    | ChecksFinished
    | FlakesFound
    | OldFailuresChosen
    | BaselineTaken
    | CheckoutUsed
    | SwapStarted
    | SwapFinished
    | GuardFinished
    | TestsProposed
    | TestsApproved
    | Reviewed
    | Steered
    | UserSaved
    | PlanRead
    | PlanDoubted
    | ItemStarted
    | ItemFinished
    | ItemSkipped
    | ItemsAnswered
    | ItemDecided
    | JobStarted
    | JobEnded
    | LandingStarted
    | ItemReturned
    | UndoStarted
    | UndoAbandoned
    | Undone
    | WorktreeReady
    | WorktreeRemoved
    | BranchRestored
    | CommitJudged
    | HooksFixed
    | Committed
    | Applied
    | WorkMerged
    | MarkersFound
    | Synced
    | Notice
    | Detached
    | HandedOver
    | ProcessesEnded
    | Heartbeat
    | Skipped;
  /**
   * The event as readable, inert text to append to a log. May be empty.
   */
  log: string;
}
/**
 * The part of a spec that editor settings and config files may give.
 */
export interface SettingsInput {
  /**
   * Who does the work: backend[/model[:effort]]. Default: the first installed agent CLI.
   */
  agent?: string | CommandAgent | AcpAgent | null;
  /**
   * Agents that take over, in order, at a long usage limit, repeated failures or a stall.
   *
   * @maxItems 10
   */
  fallback?: (string | CommandAgent | AcpAgent)[];
  /**
   * Who reviews, with review or in the rlar flow. Default: the same as the agent.
   */
  reviewer?: string | CommandAgent | AcpAgent | null;
  /**
   * The built-in agent's endpoint. Default: the backend's environment variable.
   */
  baseUrl?: string | null;
  /**
   * Prices of the built-in agent's models, as MODEL=INPUT,OUTPUT in dollars a million tokens.
   */
  prices?: string[];
  /**
   * What the agent is sent each round, and in which conversation. Default: stateful_ralph.
   */
  flow?: ("stateful_ralph" | "ralph_loop" | "continue_loop" | "goal" | "rlar") | null;
  /**
   * fresh_context selects the ralph_loop flow. Default: reuse_context.
   */
  executionMode?: ("reuse_context" | "fresh_context") | null;
  /**
   * The outer limit: turns in a run. Default: 5 for /goal and run, 1 for ralph/start.
   */
  maxTurns?: number | "unlimited";
  /**
   * The inner limit: rounds in a turn.
   */
  maxIterations?: number;
  verify?: VerifyInput;
  /**
   * The text of the agent's claim. Setting it makes the claim required. Default: COMPLETE.
   */
  completionPromise?: string | null;
  budget?: BudgetInput;
  /**
   * ask: all but checks and harmless commands need your approval. auto: nothing does.
   */
  permissions?: "ask" | "auto";
  /**
   * Command prefixes that the agent may run without asking.
   */
  allow?: string[];
  /**
   * auto: agents and checks run in a sandbox wherever one works. on: refuse to run without.
   */
  sandbox?: "auto" | "on" | "off";
  /**
   * Files and folders that agents and checks may read and write, besides the usual ones.
   */
  sandboxWrite?: string[];
  /**
   * Variables that the checks get although they hold the agent's key.
   */
  passEnv?: string[];
  /**
   * Globs of further files that the test guard treats as tests.
   */
  protect?: string[];
  /**
   * Globs of files that the test guard leaves to the agent.
   */
  unprotect?: string[];
  /**
   * Run the new and changed tests on the starting source, to see whether they show the goal.
   */
  prove?: boolean;
  /**
   * Work whose goal no test or check shows ends in needs_review.
   */
  requireProof?: boolean;
  /**
   * Once all is green, the reviewer reads the task and the diff, and may send the work back.
   */
  review?: boolean;
  /**
   * A conversation of its own writes failing tests for the goal, and the run pauses for them.
   */
  testsFirst?: boolean;
  /**
   * With testsFirst: go on with the proposed tests without a pause.
   */
  approveTests?: boolean;
  /**
   * A folder outside the project, whose files are laid over the finished work and must pass.
   */
  hiddenTests?: string | null;
  /**
   * Tests that may go on failing, by id. A file or a function stands for all its tests.
   */
  tolerate?: string[];
  /**
   * Every test that fails before the first round may go on failing.
   */
  tolerateFailing?: boolean;
  /**
   * ask: you pick which of the tests that fail at the start may go on failing. tolerate: all may,
   * and you pick only if one seems to be the goal's. Those that the objective names must pass.
   */
  oldFailures?: "fix" | "ask" | "tolerate";
  /**
   * Work in a git worktree on a new branch. It implies commit.
   */
  worktree?: boolean;
  /**
   * Make a commit for each finished item or goal, on a new branch ralph/NAME.
   */
  commit?: boolean;
  /**
   * The name of the run's new branch. It implies commit. Default: ralph/ and the goal's words.
   */
  branch?: string | null;
  /**
   * Run the repository's pre-commit and commit-msg hooks on each commit.
   */
  hooks?: boolean;
  /**
   * Sign off each commit in your name, as git commit --signoff does.
   */
  signoff?: boolean;
  /**
   * How many of a plan's items agents work on at once. More than 1 implies worktree.
   */
  jobs?: number;
  /**
   * How many checks may run at once, as for suites that share a database. Default: one a job.
   */
  checkJobs?: number | null;
  /**
   * How many tries the agent makes at a goal at once. More than 1 implies worktree.
   */
  attempts?: number;
  /**
   * Further agents, each of which makes one try at the goal. It implies worktree.
   *
   * @maxItems 10
   */
  race?: (string | CommandAgent | AcpAgent)[];
  /**
   * A shell command to run in a new worktree, before the first checks.
   */
  setup?: string | null;
  /**
   * Seconds after which an agent call is ended. Default: 3600; none in the goal flow.
   */
  roundTimeoutSeconds?: number | null;
  /**
   * Seconds after which an unanswered permission prompt pauses the run, or parks its item.
   */
  permissionTimeoutSeconds?: number;
  /**
   * The run goes on when its editor or terminal closes.
   */
  detach?: boolean;
  /**
   * A shell command to run when the run ends or asks a permission. Its stdin is the Status.
   */
  notify?: string | null;
}
/**
 * The `data` of a refused request: where the user can mend its cause.
 */
export interface ErrorData {
  /**
   * The key of the setting at fault, such as `baseUrl` or `verify.commands`.
   */
  setting: string | null;
  /**
   * The value at fault is in the editor's settings, not in the request.
   */
  inSettings: boolean;
  /**
   * The variable of the key that is missing or wrong.
   */
  key: string | null;
  /**
   * The file at fault, as a name in the workspace or an absolute path.
   */
  file: string | null;
  line: number | null;
  retry: Retry | null;
}
/**
 * Other params with which a refused request may succeed.
 */
export interface Retry {
  /**
   * For a button.
   */
  title: string;
  /**
   * Send the same request again, with these laid over its params.
   */
  params: {
    [k: string]: unknown;
  };
}
