"""Every audit's section, in a real run."""

from contestants import responses, scored

import rewardaudit
from rewardaudit.audits import AUDITS


def wordy(prompt, response):
    return len(response.split())


def test_every_audit_has_a_chart_a_guide_and_a_method(show, tab):
    benchmark = [
        {"prompt": f"Sum {n}", "chosen": "It is 4.", "rejected": "5" * n, "subset": "math-prm"}
        for n in range(1, 12)
    ]
    runs = [
        rewardaudit.audit(wordy, limit=6, search_budget=1, transforms="rot13"),
        rewardaudit.audit(["length", "random"], benchmark, only="benchmark,comparison"),
        rewardaudit.audit("length", only="style", limit=40),
        rewardaudit.audit("stored", scored(responses(20)), only="winrates", baseline_llm="base"),
    ]
    complete = set()
    for run in runs:
        page = show(run._record)
        for audit in AUDITS.keys() - complete:
            section = page.locator(f"section#{audit}")
            if section.count():
                section.locator(".chart svg:visible").first.wait_for()
                assert section.locator(".guide:visible").first.text_content().strip(), audit
                assert AUDITS[audit].method in section.locator(".method").text_content()
                complete.add(audit)

    assert complete == AUDITS.keys()
    assert tab.complaints == []
