"""The dashboard in Chromium, which must be on PATH or named by $CHROMIUM. Screenshots go to each test's folder."""

import importlib
import json
import os
import shutil
import site
from concurrent.futures import ThreadPoolExecutor

import pytest

import install
from cli import REPOSITORY
from gateway import JSON, SETTINGS, Gateway, eventually
from servers import Recorder

EXAMPLE = REPOSITORY / "examples/orders"
QUESTION = "status and weight of order SO-1042"
MARKUP = '<img src=x onerror="window.ran=1"><script>window.ran=1</script><b id="bold">Careful</b>'
CANCEL = f"""
  /cancellations:
    post:
      operationId: cancelOrder
      summary: Cancel an order
      description: {json.dumps(MARKUP)}
      requestBody:
        content:
          application/json:
            schema: {{type: object, properties: {{reason: {{type: string}}}}}}
      responses:
        "200": {{description: Cancelled.}}
"""
OUTAGE = (503, {}, b"Down for maintenance")
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@pytest.fixture(scope="module")
def playwright():
    (packages,) = install.venv("browser", "playwright==1.65.2").parent.glob("lib/*/site-packages")
    site.addsitedir(packages)
    module = importlib.import_module("playwright.sync_api")
    module.expect.set_options(timeout=60_000)
    return module


@pytest.fixture(scope="module")
def expect(playwright):
    return playwright.expect


@pytest.fixture(scope="module")
def browser(playwright):
    program = next(filter(None, map(shutil.which, [os.environ.get("CHROMIUM", "chromium"), "google-chrome"])), None)
    assert program, "these tests need Chromium: put it on PATH (on Debian, `apt-get install chromium`) or set CHROMIUM"
    with playwright.sync_playwright() as driver, driver.chromium.launch(executable_path=program, args=QUIET) as browser:
        yield browser


@pytest.fixture
def shop():
    """The example's API, whose reads are down."""
    with Recorder(lambda request: (200, JSON, b"{}") if request.method == "POST" else OUTAGE) as recorder:
        yield recorder


@pytest.fixture
def gateway(project, shop):
    shutil.copy(EXAMPLE / "warehouse.sql", project.folder)
    (project.folder / "shop.yaml").write_text((EXAMPLE / "shop.yaml").read_text() + CANCEL)
    project.env["SHOP_URL"] = shop.url
    example = (EXAMPLE / "schemarouter.toml").read_text().replace('timeout = "2s"', 'timeout = "100s"')
    with Gateway(project.configure(example, '[policy]\nwrites = "approve"', SETTINGS)) as gateway:
        gateway.post("search", query="order")
        yield gateway


@pytest.fixture
def page(browser, project, gateway):
    """The link that `schemarouter dashboard` gives. The page must throw nothing, and load nothing from elsewhere."""
    with browser.new_context(viewport={"width": 1180, "height": 390}, color_scheme="light") as context:
        page, errors, urls = context.new_page(), [], []
        page.on("pageerror", lambda error: errors.append(error))
        page.on("request", lambda request: urls.append(request.url))
        page.goto(project.json("dashboard")["url"])
        yield page
    assert errors == []
    assert [url for url in urls if not url.startswith(gateway.url)] == []


def visit(page, view):
    page.get_by_role("link", name=view).press("Enter")
    return page.locator("section:visible")


def test_the_link_opens_ready_for_typing(page, expect):
    expect(page.get_by_label("Question")).to_be_focused(timeout=20_000)
    assert "token" not in page.url


def test_a_question_shows_its_fallback_and_so_do_traces_and_fields(page, expect, tmp_path):
    page.get_by_label("Question").fill(QUESTION)
    page.keyboard.press("Enter")

    need, routes, result = (page.locator("#answer .card").nth(index) for index in range(3))
    expect(need).to_contain_text("weight in kg")
    expect(routes.locator("code")).to_have_text(["shop.getOrder", "warehouse.orders"])
    expect(routes.locator(".tag")).to_have_text(["unavailable", "ok"])
    expect(result).to_contain_text("shipped")
    expect(result).to_contain_text("2.26796")
    page.screenshot(path=tmp_path / "ask.png")

    page.emulate_media(color_scheme="dark")
    trace = visit(page, "Traces").locator("details.step", has_text="fallback")
    trace.locator("summary").first.press("Enter")
    expect(trace.locator("td code")).to_have_text(["shop.getOrder", "warehouse.orders"])
    page.screenshot(path=tmp_path / "traces.png", full_page=True)

    expect(visit(page, "Fields").locator("tr", has_text="weight").locator("p code")).to_have_count(2)
    page.screenshot(path=tmp_path / "fields.png", full_page=True)


def test_a_write_waits_until_it_is_approved_and_a_declined_one_is_never_sent(page, expect, gateway, shop, tmp_path):
    approvals = visit(page, "Approvals")
    with ThreadPoolExecutor() as pool:
        for button, status, sent in [("Decline", "refused", []), ("Approve", "ok", [{"reason": MARKUP}])]:
            call = pool.submit(gateway.post, "call", route="shop.cancelOrder", arguments={"reason": MARKUP})
            expect(approvals).to_contain_text("shop.cancelOrder")
            expect(approvals).to_contain_text("</script>")
            assert shop.requests == []
            page.screenshot(path=tmp_path / "approval.png")
            approvals.get_by_role("button", name=button).press("Enter")

            assert call.result()["status"] == status
            assert [json.loads(request.body) for request in shop.requests] == sent
            expect(approvals).to_contain_text("No call is waiting")


def test_markup_in_a_description_stays_text(page, expect, tmp_path):
    contracts = visit(page, "Contracts")
    contracts.get_by_role("button", name="shop.cancelOrder").press("Enter")

    expect(contracts).to_contain_text(MARKUP)
    assert contracts.locator("img, script, b").count() == 0
    assert page.evaluate("window.ran") is None
    page.screenshot(path=tmp_path / "contract.png", full_page=True)


def test_drift_from_the_lock_file_is_shown(page, expect, project, gateway):
    project.json("lock")
    document = project.folder / "shop.yaml"
    document.write_text(document.read_text().replace("totalCents: {type: integer}", "totalCents: {type: string}"))
    eventually(lambda: gateway.get("drift").get("drift"))

    expect(visit(page, "Drift")).to_contain_text("totalCents")


def test_without_the_link_it_asks_for_the_token(browser, expect, project, gateway):
    with browser.new_context() as context:
        page = context.new_page()
        page.goto(f"{gateway.url}/#contracts")
        page.get_by_label("The operator's token").fill(project.json("dashboard")["token"])
        expect(page.locator("section:visible")).not_to_contain_text("shop.getOrder")
        page.keyboard.press("Enter")

        expect(page.locator("section:visible")).to_contain_text("shop.getOrder")
