"""Which paths are tests or settings, and which only look so."""

import pytest

from ralph_server.verify.guard.protection import Protection
from tests.support.scenario import CLAIM, ending, write

TESTS = """
    Tests/cart.py TESTS/cart.txt src/Test/Cart.php E2E/cart.ts TestData/cart.json Fixtures/a.json
    Shop.Tests/CartTests.cs Shop.Tests/Builder.cs Shop.Test/Cart.fs Shop.UnitTests/Cart.cs
    Shop.Tests.Unit/Cart.cs Shop.Specs/Cart.cs shop.tests/cart.cs IntegrationTests/Cart.cs
    Shop/CartTests.cs Shop/CartTests.fs ShopTests/Helper.swift ShopUITests/Launch.swift
    Shop/CartTests.swift src/CartTest.php src/CartCest.php Test_cart.py Cart.Tests.ps1
    src/cart.cy.ts src/Cart.cy.jsx cypress/support/commands.js src/cart.e2e-spec.ts src/cart.e2e.ts
    src/cart.test-d.ts features/cart.feature features/steps/cart.py features/support/env.rb
    features/step_definitions/cart.js t/lib/Test/Cart.pm
"""
SETTINGS = """
    deno.json deno.jsonc bunfig.toml turbo.json turbo.jsonc nx.json libs/cart/project.json
    lerna.json cypress.config.ts cucumber.js wdio.conf.ts biome.json ci.runsettings
    xunit.runner.json Shop.xctestplan behat.yml codeception.yml behave.ini Justfile Taskfile.yml
    Rakefile
"""
SOURCE = """
    Contests/Entry.cs contests/entry.py Shop.Contests/Entry.cs latest.cs Latest.cs Contests.cs
    Protests.swift Protests/View.swift ABTests/Flag.swift Shop.ABTests/Flag.cs Contest.php
    Attest/key.go Models/LabTest.cs Testimonials/List.tsx src/policy.ts src/agency.ts
    src/features/cart.ts src/features/steps/Wizard.tsx src/features/support/Chat.tsx
    src/Spec/Schema.php lib/Test/Cart.pm src/cucumber.ts src/feature.py
"""


@pytest.mark.parametrize(
    ("role", "paths"),
    [("test", TESTS), ("config", SETTINGS), (None, SOURCE)],
    ids=["tests", "settings", "source"],
)
def test_a_path_has_its_role(role, paths):
    protection = Protection()
    assert [path for path in paths.split() if protection.role(path) != role] == []


@pytest.mark.parametrize(
    "path", ["Tests/sums.py", "Shop.Tests/CartTests.cs", "src/cart.cy.ts", "features/cart.feature"]
)
def test_an_edited_test_that_no_runner_reports_ends_in_review(calc, shell_agent, path):
    write(calc.path, {path: "5\n"})
    check = "grep -rqx -e \"$(python -c 'import calc; print(calc.add(2, 3))')\" ."
    status = calc.play(shell_agent(f"echo -1 > {path}; {CLAIM}"), check, maxIterations=1)
    assert status.checks[0].passed
    assert ending(status) == ("needs_review", "tests_changed")
