"""What is done to the rows before a rule sees them. Each step is a module, and an entry below."""

from discrim.steps.balance import Balance
from discrim.steps.gaps import EstimateGaps, FillGaps
from discrim.steps.pca import PrincipalComponents
from discrim.steps.select import RankedSelection
from discrim.steps.step import registered
from discrim.steps.stepwise import StepwiseSelection
from discrim.steps.transform import Transform

# In the order in which they are applied. A model file relies on this order among those it has.
STEPS = registered(
    FillGaps,
    Transform,
    EstimateGaps,  # On the transformed scale, which is the nearer to normal.
    RankedSelection,
    PrincipalComponents,
    StepwiseSelection,
    Balance,  # Wherever it is listed, it resamples the rows that leave the last step.
)
