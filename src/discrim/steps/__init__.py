"""What is done to the rows before a rule sees them. Each is a module here, with a line below."""

from discrim.steps.balance import Balance
from discrim.steps.step import Step
from discrim.steps.stepwise import StepwiseSelection

# In the order in which they are applied. Selection's tests should see no resampled rows.
STEPS: dict[str, type[Step]] = {each.name: each for each in (StepwiseSelection, Balance)}
