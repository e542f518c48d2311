import { execFile } from "node:child_process";
import { constants } from "node:fs";
import { access } from "node:fs/promises";
import { homedir } from "node:os";
import * as path from "node:path";
import { promisify } from "node:util";

const PROGRAM = process.platform === "win32" ? "ralph-server.exe" : "ralph-server";
const VERSION_TIMEOUT_MS = 60_000;

/** There is no usable server, and installing one is the cure. */
export class ServerMissing extends Error {}

export interface Located {
  program: string;
  version: string;
  how: string;
}

export async function locate(setting: string): Promise<Located> {
  if (setting) {
    const program = setting.replace(/^~(?=[/\\])/, () => homedir());
    if (!path.isAbsolute(program) || !(await isExecutable(program))) {
      throw new ServerMissing(
        `The setting ralph.serverPath should be the absolute path of a program, not ${setting}.`,
      );
    }
    return { program, version: await versionOf(program), how: "from ralph.serverPath" };
  }
  // A relative entry would let the open project supply the program.
  const onPath = (process.env.PATH ?? "").split(path.delimiter).filter((f) => path.isAbsolute(f));
  // pipx and uv install there, and a running editor may not have it on its PATH yet.
  for (const folder of [...onPath, path.join(homedir(), ".local", "bin")]) {
    const program = path.join(folder, PROGRAM);
    if (await isExecutable(program)) {
      const how = onPath.includes(folder) ? "from PATH" : "from ~/.local/bin";
      return { program, version: await versionOf(program), how };
    }
  }
  throw new ServerMissing("The ralph-server program was not found on PATH.");
}

function isExecutable(program: string): Promise<boolean> {
  return access(program, constants.X_OK).then(
    () => true,
    () => false,
  );
}

async function versionOf(program: string): Promise<string> {
  const options = { cwd: homedir(), timeout: VERSION_TIMEOUT_MS };
  const { stdout } = await promisify(execFile)(program, ["--version"], options).catch(
    (error: unknown) => {
      const cause = String(error).trim().split("\n").at(-1) ?? "";
      throw new ServerMissing(`${program} does not run: ${cause}.`);
    },
  );
  const version = /^ralph-server (\S+)/.exec(stdout)?.[1];
  if (!version) throw new ServerMissing(`${program} is not ralph-server.`);
  return version;
}
