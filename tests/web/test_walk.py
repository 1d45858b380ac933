"""A seeded random walk over the page's actions.

After each action, the heading, the report and step 4 must name one model, and all that was typed
must be in its field or be announced. The walker knows only what a user would: what it has done, and
what the screen says. DISCRIM_WALKS sets the number of walks.
"""

import os
import random
import re
from dataclasses import dataclass, field, replace

import pytest
from browsing import choose_method, drop, give, more, paste_into_grid, settle
from support import blob_table

from discrim.base.messages import Translator

WALKS = int(os.environ.get("DISCRIM_WALKS", "4"))
STEPS = 50
WALKED_METHODS = ("linear", "quadratic", "distance", "fisher")
TABLE = blob_table(40, 3, classes=2).round(2)
# What may be typed in step 2: each field's part of the form, and some texts.
FORM_FIELDS = {
    "#cutoff": ("priors", ["0.35", ""]),
    "[aria-label='c0 → c1']": ("priors", ["7", "1"]),
    "#min_posterior": ("decision", ["0.62", "many", ""]),
    "#select": ("steps", ["2", ""]),
    "#seed": ("validation", ["41", ""]),
}

# With typed means: the fields that need no samples, and cells that are found by their place, since
# the classes get new names.
TYPED_MEANS = "typed means"
MEANS_FIELDS = {
    "#cutoff": FORM_FIELDS["#cutoff"],
    "[aria-label*=' → '] >> nth=0": ("priors", ["7", "1"]),
    "#grid-mean tr:nth-of-type(2) th input": (None, ["adult", "__proto__", ""]),
    "#grid-mean td input >> nth=0": (None, ["1", "1,5", "many"]),
    "#grid-sample td input >> nth=0": (None, ["2", "3"]),
}


@dataclass
class Chain:
    """What the user remembers of the work on one file, or on typed means."""

    file: str
    typed: dict[str, str] = field(default_factory=dict)  # By selector, in steps 2 and 4.
    method: str = "linear"  # As chosen in the form.
    analysed: str | None = None  # The method of the last analysis that was seen through.

    @property
    def has_means(self):
        return self.file == TYPED_MEANS

    @property
    def fields(self):
        return MEANS_FIELDS if self.has_means else FORM_FIELDS

    def name(self, language):
        return Translator(language)("page.typed_means") if self.has_means else self.file


class Walker:
    """Takes random actions on a page, and checks it after each."""

    def __init__(self, page, seed):
        self.page = page
        self.random = random.Random(seed)
        self.chain = None
        self.closed = None
        self.means = None  # The chain of typed means, which is kept while a file is open.
        self.pasted = ""
        self.n_files = 0

    @property
    def screen(self):
        return self.page.url.partition("#/")[2]

    @property
    def language(self):
        return self.page.get_attribute("html", "lang")[:2]

    def has(self, selector):
        return self.page.locator(selector).count() > 0

    def step(self):
        """Take one of the actions that the screen allows, and return its name."""
        anywhere = [self.reload, self.back, self.forward, self.switch_language, self.drop_file]
        own = {
            "start": [self.open_file, self.type_means, self.type_cells],
            "data": [
                self.type_option,
                self.pick_role,
                self.pick_method,
                *[self.analyse] * 3,
                self.compare,
            ],
            "result": [self.go_on, self.go_on],
            "comparison": [self.open_row, self.open_row],
            "use": [self.type_sample, self.type_sample],
            "predictions": [self.drop_file],
        }[self.screen]
        if self.screen == "data" and self.chain.has_means:
            own = [self.type_option, self.type_option, self.pick_method, *[self.analyse] * 2]
        if self.screen == "data" and not self.has("#analyze"):
            own = []
        buttons = [self.try_again] if self.has("#load-again, #read-again") else []
        if self.has("#reopen"):
            buttons.append(self.reopen)
        action = self.random.choice([*anywhere, *[*own, *buttons, self.follow_step] * 3])
        action()
        settle(self.page)
        return action.__name__

    def perhaps_cancelled(self, action):
        """Do something, and now and then cancel its work. Return whether it was left to finish."""
        if self.random.random() < 0.75:
            action()
            settle(self.page)
            return True
        # Only requests that have a progress dialog are held up.
        slow = ("**/view?*", "**/model?*")
        for pattern in slow:
            self.page.route(pattern, lambda route: None)
        action()
        self.page.wait_for_selector("main[aria-busy=false], #busy[open]")
        is_held = self.page.is_visible("#cancel")
        if is_held:
            self.page.keyboard.press("Escape")
        for pattern in slow:
            self.page.unroute(pattern)
        settle(self.page)
        return not is_held

    # The actions

    def reload(self):
        self.perhaps_cancelled(self.page.reload)

    def back(self):
        if self.page.evaluate("navigation.canGoBack"):
            self.page.go_back()

    def forward(self):
        self.page.go_forward()

    def switch_language(self):
        def switch():
            with self.page.expect_event("load"):
                self.page.click("#language")

        self.perhaps_cancelled(switch)

    def follow_step(self):
        link = self.random.choice(self.page.locator(".steps a[href]").all())
        address = link.get_attribute("href")
        link.click()
        self.page.wait_for_selector(f".steps a[aria-current][href='{address}']")

    def go_on(self):
        self.perhaps_cancelled(lambda: self.page.click("#use"))

    def try_again(self):
        self.page.click("#load-again, #read-again")

    def new_file(self):
        self.n_files += 1
        return f"file{self.n_files}.csv", TABLE.sample(34, random_state=self.n_files)

    def open_file(self):
        name, table = self.new_file()
        give(self.page, name, table)
        self.begin(name)

    def drop_file(self):
        name, table = self.new_file()
        screen = self.screen
        drop(self.page, name, table)
        settle(self.page)
        if screen == "data" and not self.chain.has_means:
            if self.chain.analysed:
                assert self.chain.file in self.page.inner_text("#closed")
            self.note_closed(replace(self.chain, typed=dict(self.chain.typed)))
            self.chain.file = name
            self.chain.analysed = None
        elif screen in ("use", "predictions"):
            assert self.screen == "predictions" or self.has(".problem")
        else:
            self.begin(name)

    def begin(self, name):
        """Note that a file has opened afresh."""
        self.page.select_option("#target", "y")
        self.take_up(Chain(name))

    def take_up(self, chain):
        """Note that this chain is now open, and check that any work that it closed is named."""
        before = self.chain
        self.chain = chain
        if before and (before.analysed or any(before.typed.values())):
            assert before.name(self.language) in self.page.inner_text("#closed")
        self.note_closed(before)

    def note_closed(self, chain):
        remarks = self.page.locator("#closed").all_inner_texts()
        if chain and any(chain.name(self.language) in remark for remark in remarks):
            self.closed = chain

    def reopen(self):
        self.page.click("#reopen")
        self.take_up(self.closed)

    def type_means(self):
        self.page.click("#type-means")
        if self.means is None:
            self.means = Chain(TYPED_MEANS)
            paste_into_grid(self.page, "mean", "1\t2\n4\t3")
            paste_into_grid(self.page, "common", "2\t1\n1\t3")
            paste_into_grid(self.page, "sample", "2\t2")
        if self.chain is not self.means:
            self.take_up(self.means)

    def type_cells(self):
        self.pasted = f"a\tb\n{self.random.random()}"
        self.page.fill("#paste", self.pasted)

    def type_option(self):
        selector = self.random.choice(list(self.chain.fields))
        part, texts = self.chain.fields[selector]
        if self.has(selector):
            if part:
                more(self.page, part)
            self.chain.typed[selector] = self.random.choice(texts)
            self.page.fill(selector, self.chain.typed[selector])

    def pick_role(self):
        selector = "#preview th:has-text('x2') select"
        self.chain.typed[selector] = self.random.choice(("unused", "identifier"))
        self.page.select_option(selector, self.chain.typed[selector])

    def pick_method(self):
        # The quadratic rule would need a covariance for each class.
        methods = ("linear", "distance", "fisher") if self.chain.has_means else WALKED_METHODS
        self.chain.method = self.random.choice(methods)
        choose_method(self.page, self.chain.method)

    def analyse(self):
        self.perhaps_cancelled(lambda: self.page.click("#analyze"))
        if self.screen == "result":
            self.chain.analysed = self.chain.method

    def compare(self):
        more(self.page, "validation")
        self.page.fill("#candidates", "linear; quadratic")
        self.perhaps_cancelled(lambda: self.page.click("#compare"))

    def open_row(self):
        buttons = self.page.locator("table[data-key=comparison] button").all()
        if buttons:
            row = self.random.randrange(2)
            self.perhaps_cancelled(buttons[row].click)
            if self.screen == "result":
                self.chain.analysed = ("linear", "quadratic")[row]

    def type_sample(self):
        labels = self.page.locator("#sample-fields label").all_inner_texts()
        if labels:
            selector = f"[data-field='column:{self.random.choice(labels)}'] input"
            self.chain.typed[selector] = str(self.random.randrange(9))
            self.page.fill(selector, self.chain.typed[selector])
            self.page.keyboard.press("Enter")

    # The checks

    def check(self):
        if self.screen == "start":
            assert self.page.input_value("#paste") == self.pasted
            return
        self.check_names()
        self.check_typed()

    def check_names(self):
        say = Translator(self.language)
        heading = self.page.inner_text("#context")
        assert self.page.title() == f"{heading} · discrim"
        *_, file, subject = heading.split(" · ")
        assert file == self.chain.name(self.language)
        if self.screen == "data":
            assert subject == say(f"choice.method:{self.chain.method}")
            return

        body = "#model-about" if self.screen == "use" else "#report"
        if not self.has(f"{body}:not(:empty)"):
            assert self.has("#load-again"), "the screen is blank, with no way on"
            return
        text = self.page.text_content(body)
        if self.screen in ("result", "comparison"):
            assert (say("page.file_typed") if self.chain.has_means else file) in text
        if self.screen != "comparison":
            assert subject == say(f"choice.method:{self.chain.analysed}")
            titles = {say(f"report.method_{method}"): method for method in WALKED_METHODS}
            first_title = re.search("|".join(map(re.escape, titles)), text)[0]
            assert titles[first_title] == self.chain.analysed

    def check_typed(self):
        for selector, text in self.chain.typed.items():
            if self.has(selector):
                assert self.page.input_value(selector) == text
            elif selector in self.chain.fields and self.has("#analyze") and text not in ("", "1"):
                assert text in self.page.inner_text("#set-aside")


@pytest.mark.parametrize("seed", range(WALKS))
def test_a_random_walk_keeps_one_model_and_all_that_was_typed(visit, seed):
    walker = Walker(visit(), seed)
    settle(walker.page)
    if seed % 2:
        walker.type_means()
    for _ in range(STEPS):
        print(walker.screen, end=": ")  # Shown if the walk fails.
        print(walker.step())
        walker.check()
