"""Stepstore's blocks and lock manager for Prefect."""

from stepstore_prefect.credentials import StepstoreCredentials
from stepstore_prefect.locks import StepstoreLockManager
from stepstore_prefect.results import ResultNotStored, StepstoreResultStorage

__all__ = ["ResultNotStored", "StepstoreCredentials", "StepstoreLockManager", "StepstoreResultStorage"]
