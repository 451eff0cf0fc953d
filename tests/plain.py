"""The model with no nuisance terms, for tests of other things: it compiles in half the time."""

from functools import partial

import bayesprior as bp

plain_model = partial(bp.Model, nuisance="none")
