"""Opens Hornbeam's pages in headless Chromium, with no network."""

import html
import json
import re
import shutil
import subprocess

import pytest

# Runs after the page's own script. Errors in that script are collected by PRELUDE.
PRELUDE = """<script>
const errors = [];
addEventListener("error", (event) => errors.push(event.message));
addEventListener("securitypolicyviolation", (event) => errors.push(event.blockedURI));
</script>"""
PROBE = """<script>
const all = (selector) => [...document.querySelectorAll(selector)];
const value = (() => { %s })();
const broken = all("svg *, [style]").flatMap((node) => [...node.attributes])
  .filter((a) => a.name !== "href" && a.name !== "title" && /NaN|Infinity|undefined/.test(a.value));
errors.push(...broken.map((a) => `${a.name}=${a.value}`));
if (!document.body.dataset.drawn) errors.push("the page was not drawn");
setTimeout(() => {
  document.body.innerHTML = '<pre id="probe"></pre>';
  document.getElementById("probe").textContent = JSON.stringify({ value, errors });
});
</script>"""


def evaluate(page, script):
    """What `script`, the body of a function, returns on the drawn page. `all(selector)` helps."""
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("install chromium to test pages in a browser")
    text = page.read_text().replace("<title>", PRELUDE + "<title>", 1)
    probed = page.with_suffix(".probe.html")
    probed.write_text(text.replace("</body>", PROBE % script + "</body>", 1))
    flags = [
        "--headless",
        # Chromium's sandbox does not start as root or in most containers.
        "--no-sandbox",
        "--disable-gpu",
        "--disable-background-networking",
        "--no-proxy-server",
        "--host-resolver-rules=MAP * ~NOTFOUND",
        f"--user-data-dir={page.parent / 'chromium'}",
        "--window-size=1280,900",
        "--virtual-time-budget=1000",
        "--dump-dom",
    ]
    done = subprocess.run(
        [chromium, *flags, probed.as_uri()], capture_output=True, text=True, timeout=120
    )
    found = re.search(r'<pre id="probe">(\{.*?)</pre>', done.stdout, re.DOTALL)
    assert found, done.stderr
    result = json.loads(html.unescape(found[1]))
    assert result["errors"] == []
    return result["value"]
