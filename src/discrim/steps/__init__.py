"""What is done to the rows before a rule sees them. Each is a module here, with a line below."""

from discrim.steps.balance import Balance
from discrim.steps.gaps import EstimateGaps, FillGaps
from discrim.steps.pca import PrincipalComponents
from discrim.steps.select import RankedSelection
from discrim.steps.step import Step
from discrim.steps.stepwise import StepwiseSelection
from discrim.steps.transform import Transform

# In the order in which they are applied.
STEPS: tuple[type[Step], ...] = (
    FillGaps,
    Transform,
    EstimateGaps,  # On the transformed scale, which is the nearer to normal.
    RankedSelection,
    PrincipalComponents,
    StepwiseSelection,
    Balance,  # Last, so that selection's tests see no resampled rows.
)
