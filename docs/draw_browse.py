"""Takes the pictures of reviewing.md, from a copy of a results folder: python docs/draw_browse.py RESULTS CLASS"""

import shutil
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

import raven_katydid

with tempfile.TemporaryDirectory() as work, sync_playwright() as playwright:
    folder = shutil.copytree(sys.argv[1], Path(work, "detections"))
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
    page = browser.new_page(viewport={"width": 1366, "height": 768})
    with raven_katydid.browse(folder, no_open=True) as browsing:
        page.goto(f"{browsing.address}#label={sys.argv[2]}")
        page.wait_for_selector(".card")
        for name, keys in [("grid", "cccccu"), ("recording", ["ArrowUp", "Enter"])]:
            for key in keys:
                page.keyboard.press(key)
            page.wait_for_timeout(2000)
            page.screenshot(path=Path(__file__).with_name(f"browse-{name}.jpg"), quality=72)
