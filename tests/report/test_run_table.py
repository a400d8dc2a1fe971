import re
from dataclasses import replace

from sycl_bench.model import FLAGS, Route, Run
from sycl_bench.report.run_table import render_run
from tools.made_up import timed_row


def test_every_remark_gets_a_mark_that_is_no_part_of_a_word():
    flags = dict.fromkeys(FLAGS, True)
    rows = [
        replace(
            timed_row({"case": "kernel", **flags, "batch": batch}, ((1e-6,),), Route(False, False)),
            note=f"remark {batch}",
        )
        for batch in range(1, 21)
    ]
    text = render_run(Run(tuple(rows)))
    marks = re.findall(r"direct, bypass(\S+)", text)
    assert len({*marks}) == len(rows) and not any(mark[0].isalnum() for mark in marks)
    assert all(f"\n{mark} remark {batch}\n" in text for batch, mark in enumerate(marks, 1))
