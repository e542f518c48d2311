"""Which commands need no answer, and which do. None of them is run."""

import os
import re

import pytest

from ralph_server.ecosystems.commands.harmless.place import Place
from ralph_server.runner.agent.permissions.commands import CommandRules, question_about
from tests.support.scenario import CALC, write


@pytest.fixture(scope="module")
def top(tmp_path_factory):
    around = tmp_path_factory.mktemp("around").resolve()
    files = [
        *("a b.txt", "t/a.t", "lib/A.pm", "build/x", "node_modules/.bin/jest", "dashes/-R"),
        *("node_modules/.bin/vitest", "repo/HEAD", "repo/deep/x", "linked/plain", "../outside/x"),
    ]
    top = write(around / "top", CALC | dict.fromkeys(files, ""))
    write(top, {".git/config": "[remote]\nurl = ssh://git@example.invalid/a\n", ".git/HEAD": ""})
    write(top, {"repo/.git/config": "[remote]\nurl = https://me:word@example.invalid/a\n"})
    (top / "linked/out").symlink_to(around / "outside")
    (top / "linked/git").symlink_to(top / ".git")
    (top / "near.py").symlink_to("calc.py")
    os.mkfifo(top / "build/pipe")
    return top


@pytest.fixture
def is_asked(top):
    def is_asked(command, check="pytest -q", observed=(), allow=(), start=None):
        terms = CommandRules([check], list(allow), frozenset(observed), start or Place(top, top))
        return question_about(command.replace("TOP", str(top)), terms) is not None

    return is_asked


def table(text):
    """Commands, with a line's end or two spaces between them."""
    return re.split(r"\s\s+|\n", text.strip())


FREE = r"""
    ls  ls -la  ls -R tests  ls --color=never 'a b.txt'  ls a\ b.txt  ls TOP/tests  ls tests/..
    ls *.py  ls tests/*  ls ./*.py  ls TOP/tests/*.py  ls missing  ls linked  ls -- tests
    head calc.py  head -n 5 calc.py  head -5 near.py  tail -n +2 calc.py  tail -n20 calc.py
    tail --lines=3 calc.py  grep add calc.py  grep -rn "def add" tests  grep -rnA3 add linked
    grep -E 'a|b;c' calc.py  grep "b$" calc.py  grep "a\|b" calc.py  grep /etc/passwd calc.py
    grep -e a -e b calc.py  grep -- -x calc.py  grep -r --include=*.py add .  grep '~' calc.py
    grep -r --exclude-dir=.git add  grep '$HOME' calc.py  grep -rn add .github tests
    git status  git status -sb  git status --porcelain  git diff  git diff --stat HEAD~1 -- calc.py
    git --no-pager diff --cached  git diff main...HEAD  git diff HEAD^  git log --oneline -5
    git log -n 3 -p calc.py  git log --pretty=format:'%h %s'  git log -Sadd
    pytest  pytest -xvv tests/test_calc.py::test_add  pytest tests/test_calc.py::test_add[1-2]
    pytest -k 'add and not zero' --tb=short -rA  python -m pytest -q tests  python3.12 -m pytest
    .venv/bin/pytest --lf  TOP/.venv/bin/python -m pytest -p no:cacheprovider
    pytest tests/test_*.py
    pytest -q 2>&1  pytest -q 2>&1 | tail -20  pytest 2>&1 | grep -v x | head -n 3 2>&1  ls|head
    cd TOP && pytest -x 2>&1 | tail  cd tests && ls ..  cd TOP/tests && git diff
    bash -lc 'pytest -q | tail -3'  /bin/sh -c "cd TOP && ls"  cd tests && bash -c 'head ../calc.py'
"""
ASKED = r"""
    ls /  ls ..  ls ../outside  ls ~  ls ~root  ls $HOME  ls "$HOME"  ls ${HOME}  ls $(pwd)
    ls `pwd`
    ls {..,a}  ls a=~  ls =ls  ls $'\x2f'  ls $"/"  ls .*  ls .?  ls .[.]  ls ../*  ls /*  ls **/x
    ls */../..  ls .git  ls .GIT  ls -L linked  ls -RL  ls linked/out  ls linked/out/..  ls '.'.
    ls \/  ls -  ls TOP/..  ls TOPx  ls *(e:x:)  ./ls  /tmp/ls  l?  LD_PRELOAD=x ls  PATH=. ls
    head .git/config  head linked/git/config  head linked/out/x  head linked/*/x  head linked/o?t/x
    head linked/[o]ut/x  head linked/[^a]ut/x  head build/pipe  head build/*  head /dev/zero  head
    head -  head -n /etc/passwd calc.py  head -- /etc/passwd  tail -f calc.py  tail -F calc.py
    tail -qf calc.py  tail --follow calc.py  tail --f calc.py  tail -5f calc.py  tail +1f calc.py
    grep add  grep a /etc/passwd  grep -e a /etc/passwd  grep /etc/passwd -e a  grep -ie a ../x
    grep --regexp=a ../x  grep -- -e ../x  grep -f calc.py calc.py  grep -nf../x calc.py
    grep --file=../x calc.py  grep --exclude-from=../x a calc.py  grep -R a linked
    grep -rS a linked
    grep -d recurse a linked  grep -r a linked/out  grep -r a linked/*  grep -r a .git  grep -r a
    grep -r a .  grep -r a repo  grep -r --exclude=x --include=*.py a .  grep -r --include='*' a .
    cd dashes && grep a * ../linked  ls | grep -r a ..  ls | head ../x
    git  git push  git commit -m x  git show  git -c core.pager=x log  git -C .. status  git -p log
    git --git-dir=repo status  git diff --output=x  git diff --output x  git log --outp=x
    git diff --no-index a b  git diff calc.py ../outside/x  git diff -- /etc/passwd calc.py
    git diff --ext-diff  git log --textconv  git diff -Ox  git log --show-signature  git diff :/
    git log --format=%GG  git log '--format=%+G?'  git log --stdin  git status --help
    cd repo && git status  cd repo/deep && git diff  GIT_EXTERNAL_DIFF=x git diff
    pytest --basetemp=tests  pytest --basetemp tests  pytest --base=tests  pytest -p evil
    pytest -qpevil
    pytest -c x  pytest -o cache_dir=/x  pytest --junitxml=x  pytest --pdb  pytest --pyargs os
    pytest --rootdir=/  pytest @args  pytest -k @args  pytest -k -pevil  pytest -k
    pytest ../outside
    pytest linked/out::x  pytest --ignore=/  pytest -- --basetemp=x  pytest -W error::a.B
    python calc.py  python -c pass  python -m pip list  python -i -m pytest  /tmp/python -m pytest
    ./pytest  ../.venv/bin/pytest  uv run pytest  uvx pytest  PYTEST_ADDOPTS=--pdb pytest
    sudo pytest
    env pytest  python -m unittest  go test  npm test  cargo test  npx jest  cat calc.py
    ls; rm x  ls && rm x  ls || rm x  ls & rm x  ls &  ls | sh  ls | tee x  ls | xargs rm
    ls |& head
    ls > x  ls >> x  ls 2> x  ls &> x  ls >&x  ls 2>&1x  ls 2>&1 /  ls 2>&1 > x  ls 12>&1  ls <&0
    head < /etc/passwd  head <(rm x)  head <<< x  (ls)  { ls; }  ! ls  ls() { rm x; }  ls |  ls 'a
    time ls  if ls; then ls; fi  ls \ #; rm x  ls #x | head  grep "a$(rm x)" calc.py  ls \
    cd .. && ls  cd / && ls  cd && ls  cd - && ls  cd ~ && ls  cd linked/out && ls  cd .git && ls
    cd missing && ls ../calc.py  cd tests; ls ..  cd tests | ls ..  cd tests && ls ../..  cd tests
    cd linked && head out/x  cd t* && ls  cd tests && cd .. && ls  ls | cd tests && ls ..
    bash -c 'rm x'  bash -c 'ls; rm x'  bash -c "ls '$X'"  bash -c ls x  ./bash -c ls  bash -ic ls
    bash -c ls | sh  bash -c ls > x
"""
ODD = ["ls\nrm x", "ls \\\n/", "ls\r/", "ls \0", "ls \udc80", "", " ", "ls " + "a " * 20_000]


@pytest.mark.parametrize("command", table(FREE))
def test_a_harmless_command_needs_no_answer(is_asked, command):
    assert not is_asked(command)


@pytest.mark.parametrize("command", [*table(ASKED), *ODD], ids=lambda text: ascii(text[:60]))
def test_any_other_command_is_asked(is_asked, command):
    assert is_asked(command)


def test_a_search_may_pass_through_git_settings_that_hold_no_credential(tmp_path, is_asked):
    write(tmp_path, {".git/HEAD": "", ".git/config": '[branch "auth"]\nurl = ssh://git@a/b\n'})
    assert not is_asked("grep -rn add .", start=Place(tmp_path, tmp_path))
    write(tmp_path, {".git/modules/m/config": "[http]\nextraheader = x\n"})
    assert is_asked("grep -rn add .", start=Place(tmp_path, tmp_path))


RUNNERS = [
    (
        "python -m unittest -q",
        """python3 -m unittest -v tests.test_calc.Add.test_zero  python -m unittest tests
        python -m unittest tests/test_calc.py
        python -m unittest discover -s tests -p 'test_*.py'""",
        """python -m unittest os.abort  python -m unittest calc.main
        python -m unittest test.test_os
        python -m unittest discover -s antigravity  python -m unittest discover ..  pytest""",
    ),
    (
        "A=1 uv run --extra test pytest",
        "A=1 uv run --extra test pytest -x tests  pytest -x",
        "A=2 uv run --extra test pytest  uv run --with x pytest  A=1 uv run --extra test rm x",
    ),
    ("uv run pytest", "uv run pytest -x", "poetry run pytest"),
    ("/opt/python -m pytest", "/opt/python -m pytest -x", "/opt/python -m pip  /opt/pytest"),
    ("grep -q pytest calc.py", "grep -q pytest calc.py | head", "pytest"),
    ("make $T", "make $T 2>&1 | tail  cd TOP && make $T", "make $T x  cd t && make $T  pytest"),
    (
        "node --test",
        "node --test --test-name-pattern=a t",
        "node t  node --test -r x  node --test '{..,a}'",
    ),
    (
        "npx jest",
        "npx jest t -t 'adds up'  node_modules/.bin/jest --verbose",
        "jest -u  jest --watch  jest --config x  jest --outputFile=x  npx -p x jest  npm test",
    ),
    ("vitest", "npx vitest run t --reporter=dot", "npx vitest t  vitest run --reporter=./x.js"),
    ("mocha", "mocha t --grep a", "npx mocha  mocha -r x  mocha -R ./x  mocha init t  mocha -w"),
    ("npm test", "npm run test 2>&1 | tail", "npm test -- t  npm install  yarn test  npm run x"),
    (
        "go test ./...",
        "go test -v -run 'TestA/b' -count=1 ./lib/...",
        """go test -exec x  go test -toolexec=x  go test -o x  go test net/http
        go test ../...  go run .""",
    ),
    (
        "cargo test",
        "cargo test -q -p calc a::b -- --nocapture --exact",
        """cargo test --config x  cargo test -- --logfile x  cargo test --target-dir x
        cargo +a test""",
    ),
    (
        "ctest --test-dir build",
        "ctest --test-dir build -R a --output-on-failure -j4",
        "ctest -S x  ctest -R -S  ctest -O x  ctest --test-dir ..  ctest -D Nightly  ctest x",
    ),
    (
        "prove -l",
        "prove -lv -Ilib t/a.t",
        "prove -e x t  prove -Mx  prove -I/ t  prove t :: x  prove -",
    ),
    (
        "mvn -q test",
        "mvn -q test -Dtest='CalcTest#add*'  ./mvnw -pl core test",
        """mvn  mvn deploy  mvn test exec:exec  mvn test -Djvm=x  mvn -f x test
        mvn test '-Dtest=a;b'""",
    ),
    (
        "./gradlew test",
        "./gradlew :app:test --tests '*CalcTest' --info",
        """./gradlew  ./gradlew test publish  ./gradlew test -I x  ./gradlew test --scan
        gradle test -t""",
    ),
]


@pytest.mark.parametrize(("check", "free", "asked"), RUNNERS, ids=[row[0] for row in RUNNERS])
def test_only_the_checks_own_runner_is_free_and_only_with_listed_flags(
    is_asked, check, free, asked
):
    assert [command for command in table(free) if is_asked(command, check)] == []
    assert [command for command in table(asked) if not is_asked(command, check)] == []


def test_a_launcher_is_free_in_a_project_that_has_its_lock_file(tmp_path, is_asked):
    start = Place(write(tmp_path, {"uv.lock": ""}), tmp_path)
    assert not is_asked("uv run pytest -x", start=start)
    assert is_asked("poetry run pytest -x", start=start)


def test_a_runner_behind_a_task_is_known_once_it_has_reported(is_asked):
    assert not is_asked("pytest -x", "make test", observed=["pytest"])
    assert not is_asked("npm test -- t -t adds", "npm test", observed=["jest"])
    assert not is_asked("yarn test t", "yarn test", observed=["jest"])
    for command in ("npm test -- -u", "npm test --prefix=..", "npm test -t a", "npm test -- .."):
        assert is_asked(command, "npm test", observed=["jest"])


def test_in_an_unknown_folder_a_command_must_name_its_own(is_asked, top):
    anywhere = Place(top, top.parents[-1], exact=False)
    relative = f"{str(top)[1:]}/calc.py"
    for command in (
        "ls",
        "pytest",
        "git diff",
        "cd tests && ls",
        f"head {relative}",
        "pytest -q | head",
    ):
        assert is_asked(command, start=anywhere)
    for command in ("cd TOP && ls", "cd TOP && pytest -x", "head TOP/calc.py", "pytest -q"):
        assert not is_asked(command, start=anywhere)


def test_somewhere_in_the_workspace_tests_may_run_but_no_relative_name_is_read(is_asked, top):
    within = Place(top, top, exact=False)
    assert not is_asked("pytest tests/test_calc.py 2>&1 | tail", start=within)
    for command in ("head out/x", "pytest tests/../x", "pytest *", "git status"):
        assert is_asked(command, start=within)


def test_cd_is_asked_where_cdpath_could_send_it_elsewhere(is_asked, monkeypatch):
    monkeypatch.setenv("CDPATH", "/")
    assert is_asked("cd lib && ls")
    assert not is_asked("cd ./lib && ls")


ALLOW = ["npm install", "A=1 make", "export", "[ -f", "rm a && ls", "printf", "env 2>&1"]
COVERED = r"""
    npm install  npm 'install' -D x 2>&1  npm install $X ~/a *.tgz {a,b} "a \"b\"" $'c' #d
    npm install s/a$/b/ ==
    A=1 make x  export A=b  [ -f a ]  rm a && ls  npm install 'a>=1'  cd TOP && npm install x  env
"""
NOT_COVERED = r"""
    npm  npm installx  npm install; x  npm install | sh  npm install > x  npm install $(x)
    npm install ${a:=b}  npm install && x  make x  rm a '&&' ls /  printf -v 'a[$(x)]' 1  env x
    npm install $'\'; x #'  cd tests && npm install  cd / && npm install  ls | npm install
"""


def test_an_allow_entry_covers_one_command_that_starts_with_its_words(is_asked):
    assert [command for command in table(COVERED) if is_asked(command, allow=ALLOW)] == []
    assert [command for command in table(NOT_COVERED) if not is_asked(command, allow=ALLOW)] == []


PREFIXES = {
    "npm install left-pad 2>&1": "npm install",
    "npm run build -- --watch": "npm run build",
    "git commit -m 'a; b'": "git commit",
    "python -m pip install x": "python -m pip install",
    "uv run python tools/make.py --all": "uv run python tools/make.py",
    ".venv/bin/ruff check .": ".venv/bin/ruff check",
    "make docs V=1": "make docs",
    "bash build.sh x": "bash build.sh",
    **dict.fromkeys(
        table(r"""
        npm  npm -g install x  npm exec x  npm run $X  npx cowsay  uv run bash  uv run --with x mypy
        bash  bash -c 'npm install'  sh -s  python  python -c pass  python -m timeit x  node -e 1
        python manage.py shell -c x  sudo npm install  env  env npm install  xargs rm  A=1 make x
        timeout 5 make x  rm -rf build  find . -delete  curl x  git push  git -c a=b commit
        unknown x
        npm install && x  npm install | tail  npm install > x  cd TOP && npm install
        """)
    ),
}


@pytest.mark.parametrize(("command", "prefix"), PREFIXES.items())
def test_what_for_this_run_grants_and_what_entry_would_do(is_asked, top, command, prefix):
    terms = CommandRules([], [], frozenset(), Place(top, top))
    question = question_about(command.replace("TOP", str(top)), terms)
    assert question.grants == prefix
    assert not is_asked(command, allow=[question.entry])
    for other in ("bash x", "python x", "env x", "npm x", "sh -s x"):
        assert is_asked(other, allow=[question.entry])
