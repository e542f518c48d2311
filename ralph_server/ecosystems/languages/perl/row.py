"""Perl, with prove and whatever else runs TAP::Harness."""

import os
from collections.abc import Mapping

from ralph_server.ecosystems import row
from ralph_server.ecosystems.reports.reporter import Attachment, Reporter
from ralph_server.ecosystems.row import loader, words

_REPORTER = os.path.join(os.path.dirname(os.path.abspath(__file__)), "harness.pl")
# Every perl reads PERL5OPT, so this loads nothing until a harness is made, and then finds the
# reporter without PERL5LIB, which a check may replace. `-M-99` is `no 99`, which does nothing.
# It holds no space, at which perl would split it, and no quote, which the harness would drop.
_HOOK = (
    "-M-99;BEGIN{undef*TAP::Base::new;*TAP::Base::new=sub{"
    "{local($@,$!,$SIG{__DIE__});eval{$_[0]->isa(q(TAP::Harness))&&require($ENV{RALPH_PROVE})}}"
    "goto&TAP::Object::new}}"
)


def _attach(attachment: Attachment) -> Mapping[str, str]:
    own = attachment.variables.get("PERL5OPT", "")
    options = own if _HOOK in own else f"{own} {_HOOK}".lstrip()
    return {"PERL5OPT": options, "RALPH_PROVE": _REPORTER}


ECOSYSTEM = row.Ecosystem(
    name="perl",
    files=row.FileRules(
        suffixes=words(".pl .pm .t"),
        test_names=("*.t",),
        # Further down, a folder named t is as often a web application's route.
        test_folders=words("!/lib/Test/**/*.pm /t/ /xt/ **/t/**/*.p[lm] **/t/data/"),
        settings=words(".proverc testrules.yml **/lib/Test/More.pm **/lib/Test/Builder.pm"),
        caches=words("blib/ pm_to_blib MYMETA.json MYMETA.yml cover_db/ .prove"),
    ),
    programs=row.Programs(
        harmless=loader(__name__, "commands.RUNNERS"),
        interpreters=("perl",),
        shebangs=("perl",),
        test_tools=("prove",),
        settings_options=("--rc",),
    ),
    source=row.SourceReaders(
        signs=loader(__name__, "source.LANGUAGE"),
        assertions=loader(__name__, "source.ASSERTIONS"),
        suppressions=(
            r"##[ \t]*+no critic\b(?: ?\([^)\n]*\))?",
            r"#[ \t]*+uncoverable \w+",
        ),
    ),
    results=row.ResultReaders(reporters=(Reporter(attach=_attach),)),
    suggestions=row.Suggestions(test_commands=("prove",)),
)
