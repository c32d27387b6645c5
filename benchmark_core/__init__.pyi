# ruff: noqa: I001
from .api import dry_run as dry_run, run as run, validate as validate
from .checks.check import assert_conforms as assert_conforms, check as check
from .checks.result import CheckResult as CheckResult
from .converting.convert import convert as convert
from .discovery.listing import describe as describe, list_plugins as list_plugins
from .errors import InputError as InputError, error_line as error_line
from .plugin.algorithm import (
    Algorithm as Algorithm,
    Batch as Batch,
    Needs as Needs,
    Run as Run,
    Task as Task,
    VectorAlgorithm as VectorAlgorithm,
)
from .plugin.environment import Environment as Environment, Reference as Reference
from .plugin.hookspecs import hookimpl as hookimpl
from .plugin.lanes import EnvLanes as EnvLanes, Lanes as Lanes, Step as Step
from .plugin.params import (
    Count as Count,
    ImportPath as ImportPath,
    Params as Params,
    Range as Range,
    Schedule as Schedule,
)
from .plugin.report import (
    ReportAnalysis as ReportAnalysis,
    ReportFormat as ReportFormat,
    ReportSection as ReportSection,
    Scores as Scores,
)
from .plugin.spaces import is_image as is_image, sample_allowed as sample_allowed
from .plugin.text import not_a_formula as not_a_formula, printable as printable, last_lines as last_lines
from .plugin.watcher import News as News, WatchedRun as WatchedRun, Watcher as Watcher
from .policies.export import export as export
from .policies.load import load_policy as load_policy
from .policies.play import play as play
from .policies.policy import Policy as Policy
from .reporting.importing import import_scores as import_scores
from .reporting.model import (
    Aggregate as Aggregate,
    Comparison as Comparison,
    Curve as Curve,
    Estimate as Estimate,
    Outcome as Outcome,
    Report as Report,
    RunResult as RunResult,
    Scale as Scale,
    Source as Source,
    Standing as Standing,
    Table as Table,
    Trial as Trial,
    Verdict as Verdict,
)
from .reporting.reporter import report as report
from .store.merging import merge as merge
from .store.queries import sql as sql
from .suite.schema import schema as schema
from .tuning.tune import tune as tune
