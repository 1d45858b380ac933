"""The section on the method: a paragraph for a paper, and the command that repeats the run."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from discrim.analysis.results import Analysis, Outcome
from discrim.base.messages import catalog, flag_of, printable, shell_word
from discrim.core.labels import split_list
from discrim.report.document import Block, Paragraph, TableBlock
from discrim.report.sections import study
from discrim.report.sections.grades import has_sized_misses
from discrim.report.sections.overview import count_variables
from discrim.report.sections.validation_names import validation_name
from discrim.report.writer import Writer, count_text, number_text
from discrim.version import __version__

# The notices of something done to the data that a paper must state, and that no step's sentence
# gives: in reading the cells, in fitting, and in validating.
_READING_NOTICES = ("below_limits",)
_FITTING_NOTICES = ("below_tolerance", "constant_columns", "redundant_columns")
_VALIDATION_NOTICES = ("test_overlap",)
# The amounts that a method's sentences state, and that "auto" leaves to validation.
_TUNABLE = ("subclasses", "pooling", "shrinkage")


def method(writer: Writer[Outcome]) -> Iterator[Block]:
    """Yield the paragraph, the table of settings, and the command."""
    outcome = writer.outcome
    sentences = [*_about_rows(writer), *_about_rule(writer), *_about_validation(writer)]
    sentences += study.method_sentences(writer)
    yield Paragraph(writer.sentences(*sentences))
    yield _settings_table(writer)
    if outcome.kind != "predict" and writer.gives_command:
        yield Paragraph(writer.say("repeat_with"), "advice")
        yield Paragraph(printable(command(outcome)), "code")


def _settings_table(writer: Writer[Outcome]) -> TableBlock:
    """Return the table of the version, the settings with which the file was read, and the seed."""
    outcome = writer.outcome
    settings = {name: value for name, value in vars(outcome.origin.layout).items() if value}
    settings["seed"] = outcome.request.seed
    records = [{"setting": writer.say("version"), "value": __version__}]
    for name, value in settings.items():
        # A delimiter may be a tab or a space, which only quotes make visible.
        text = repr(value) if name == "delimiter" else _value_text(writer, name, value)
        records.append({"setting": writer.translator(f"option.{name}"), "value": text})
    return writer.records("settings", records, {"setting": "text", "value": "text"}, appendix=True)


def setting(writer: Writer[Outcome], name: str, value: object) -> str:
    """Return an option and its value in words, such as "Polynomial degree = 2"."""
    label = writer.translator(f"option.{name}")
    return writer.say("setting_is", label=label, value=_value_text(writer, name, value))


def _value_text(writer: Writer[Outcome], name: str, value: object) -> str:
    """Return the value of the option `name` in the reader's language."""
    if f"{name}:{value}" in catalog("choice"):
        return writer.translator(f"choice.{name}:{value}")
    if value is True:
        return writer.say("value_yes")
    if value == "auto":
        return writer.say("value_auto")
    if isinstance(value, list | tuple):
        return writer.translator.join(value)
    return f"{value:g}" if isinstance(value, float) else str(value)


def _about_rows(writer: Writer[Outcome]) -> Iterator[str]:
    """Yield the sentences on what was done to how many rows, and what became of the others."""
    outcome = writer.outcome
    origin = outcome.origin
    counts = +origin.counts  # Unary plus drops the statuses that no row has.
    n_rows = outcome.summary.rows if outcome.kind == "predict" else counts["used"]
    yield writer.say(
        "paper_candidates" if "candidates" in outcome.options else f"paper_{outcome.kind}",
        method=outcome.method,
        version=__version__,
        rows=number_text(n_rows, "count"),
        classes=outcome.summary.classes,
        variables=count_variables(outcome),
    )
    if outcome.kind not in ("predict", "parameters"):
        fates = [writer.say(f"paper_rows_{status}", count=n) for status, n in counts.items()]
        if len(fates) > 1:
            yield writer.say("paper_rows", total=counts.total(), fates=fates)
    if outcome.predictions and outcome.model.order:
        yield writer.say("paper_order", grades=list(outcome.model.order))
    if outcome.request.versus_rest is not None:
        yield writer.say("paper_versus_rest", label=writer.class_names[0])
    if origin.weights:
        yield writer.say(f"paper_{origin.weight_kind}_weights", column=origin.weights)
    yield from _about_notices(writer, _READING_NOTICES)


def _about_notices(writer: Writer[Outcome], names: Sequence[str]) -> Iterator[str]:
    """Yield the paper's sentence for each of the outcome's notices that has one of these names."""
    for message in writer.outcome.notices:
        name = message.code.removeprefix("notice.")
        if name in names:
            yield writer.say(f"paper_notice_{name}", **message.fields)


def _about_rule(writer: Writer[Outcome]) -> Iterator[str]:
    """Yield the sentences on the steps in their order, and then on the rule."""
    outcome = writer.outcome
    if not outcome.predictions:
        return
    model = outcome.model
    if model.encoding and model.encoding.levels:
        yield writer.say("paper_dummies", columns=list(model.encoding.levels))

    yield from _about_steps(writer)
    yield from _about_notices(writer, _FITTING_NOTICES)
    for message in model.rule_sentences():
        yield writer.message(message)
    yield from _about_tuning(writer)
    yield from _about_priors_and_costs(writer)
    if model.min_posterior:
        yield writer.say("paper_undecided", least=model.min_posterior)
    if model.reject:
        yield writer.say("paper_rejected", least=model.reject)


def _about_steps(writer: Writer[Outcome]) -> Iterator[str]:
    """Yield the sentences on each step that had something to do, and on what a selection kept."""
    outcome = writer.outcome
    model = outcome.model
    steps = model.recipe.steps
    idle = []
    if outcome.kind == "analyze" and not outcome.origin.n_training_with_missing:
        idle = [step.sentence() for step in steps if step.accepts_missing]
    for message in model.step_sentences():
        if message not in idle:
            yield writer.message(message)

    reducing = [step for step in steps if step.reduces]
    if reducing and reducing[-1].selects and outcome.variables:
        variables = list(outcome.variables)
        yield writer.say("paper_kept", count=len(variables), variables=variables)


def _about_tuning(writer: Writer[Outcome]) -> Iterator[str]:
    """Yield the sentence on which of the amounts just stated were left to validation, if any."""
    values = vars(writer.outcome.model.recipe.method)
    tuned = [writer.say(f"tuned_{name}") for name in _TUNABLE if values.get(name) == "auto"]
    if tuned:
        yield writer.say("paper_tuned", amounts=tuned)


def _about_priors_and_costs(writer: Writer[Outcome]) -> Iterator[str]:
    """Yield the sentences that give unequal priors, and each cost that is not the default."""
    fitted_method = writer.outcome.model.recipe.method
    names = writer.class_names
    priors = fitted_method.priors
    if priors is not None and np.ptp(priors):
        values = [
            writer.say("prior_of", label=name, prior=prior)
            for name, prior in zip(names, priors.tolist(), strict=True)
        ]
        yield writer.say("paper_prior_values", values=values)

    costs = fitted_method.costs
    if costs is None:
        return
    default_costs = 1 - np.eye(len(costs))
    values = [
        writer.say("cost_of", true=names[true], predicted=names[given], cost=costs[true, given])
        for true, given in np.argwhere(costs != default_costs).tolist()
    ]
    if values:
        yield writer.say("paper_cost_values", values=values)


def _about_validation(writer: Writer[Outcome]) -> Iterator[str]:
    """Yield the sentences on how the performance and its intervals were estimated."""
    outcome = writer.outcome
    summary = outcome.summary
    if summary.accuracy is None:
        if outcome.kind == "analyze":
            yield writer.say("paper_not_validated")
        return
    if summary.validation == "new":
        yield writer.say("paper_this_file")
    else:
        key = "paper_cross_validation" if writer.cross_validated else "paper_validation"
        yield writer.say(key, validation=validation_name(writer))
    if isinstance(outcome, Analysis) and "training" in outcome.metrics:
        yield writer.say(
            "paper_training_part" if outcome.holdout else "paper_all_rows",
            trained=count_text(outcome.metrics["training"].n),
            tested=count_text(outcome.metrics["held_out"].n),
        )
    yield from _about_notices(writer, _VALIDATION_NOTICES)
    if outcome.origin.n_tested_with_missing:
        yield _about_incomplete_test_rows(writer)
    if summary.validation in ("kfold", "holdout"):
        yield writer.say("paper_seed", seed=outcome.request.seed)
    if summary.permutation_p_value is not None:
        yield writer.say("paper_permutations", count=outcome.request.permutations)
    yield writer.say("paper_group_intervals" if summary.grouped else "paper_intervals")
    if has_sized_misses(writer):
        yield writer.say("paper_grade_measures")


def _about_incomplete_test_rows(writer: Writer[Outcome]) -> str:
    """Return the sentence on the test rows that lack values, and on how they were classified."""
    outcome = writer.outcome
    count = outcome.origin.n_tested_with_missing
    preprocessing = outcome.model.recipe.preprocessing if outcome.predictions else outcome.options
    missing = preprocessing.get("missing")
    if missing in ("median", "half-minimum"):
        return writer.say(f"paper_test_gaps_{missing}", count=count)
    return writer.say("paper_test_gaps", count=count)


def command(outcome: Outcome) -> str:
    """Return the command line that repeats the run."""
    return _command_line(outcome.invocation, outcome.options)


def analyze_command(outcome: Outcome, options: Mapping[str, object]) -> str:
    """Return the `analyze` command for the same file, with just these options."""
    _, *files = outcome.invocation
    return printable(_command_line(["analyze", *files], options))


def _command_line(invocation: Sequence[str], options: Mapping[str, object]) -> str:
    """Return "discrim", the subcommand and its file, and the options, quoted for a shell."""
    words = ["discrim", *invocation]
    for name, value in options.items():
        for argument in _arguments(value):
            words.append(flag_of(f"no_{name}" if argument is False else name))
            if not isinstance(argument, bool):
                words.append(str(argument))
    return " ".join(map(shell_word, words))


def _arguments(value: object) -> Sequence[object]:
    """Return an option's value as one argument for each time that its flag is typed.

    A tuple of names is joined by commas, unless a name would then be split where it should not.
    """
    if isinstance(value, tuple) and all(split_list(name) == [name] for name in value):
        return [",".join(value)]
    return value if isinstance(value, tuple | list) else [value]
