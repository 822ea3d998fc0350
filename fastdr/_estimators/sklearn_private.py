"""Every private scikit-learn name that the drop-ins rely on.

CI runs scikit-learn's own tests on the drop-ins, in the oldest and the newest supported version.
"""

from typing import Any


def validate_parameters(estimator: Any) -> None:
    """Check a drop-in's constructor arguments exactly as the original would."""
    estimator._validate_params()
