"""The names that released docs show keep working, and the keywords for editors match what they stand for."""

import inspect
import subprocess
import sys
from operator import attrgetter
from typing import get_type_hints

import pytest

import lightcf
from lightcf.data.options import ReadKeywords, ReadOptions
from lightcf.fitting.keywords import SettingKeywords
from lightcf.losses import LOSSES
from lightcf.models import MODELS
from lightcf.samplers import SAMPLERS
from lightcf.study.keywords import StudyKeywords
from lightcf.study.plan import Plan
from lightcf.study.study import open_study
from lightcf.training.config import configure
from lightcf.training.settings import Training

NAMES = """
    Model Contrastive LightGCL read fit update load compare tune write_tables data.read_dataset server.create_app
    server.serve ops.take ops.pair_dots ops.normalize ops.squared_norm ops.times ops.inner ops.logsumexp ops.distinct
    Model.encode Model.loss_terms Model.initial_weights Model.constants Model.epoch_constants Model.encode_batch
    Model.messages Model.tables Model.presets Model.training Model.search_space Model.dropped Model.ranking
    Contrastive.sides Contrastive.mean_nce Contrastive.weighted
"""
OF_A_RECOMMENDER = """
    recommend recommend_all similar explain vectors rank evaluate save about history data.users data.items data.split
    data.report.notes basket audience
"""
SETTINGS = {
    "lightgcn": """
        dim layers init_std l2 temperature negatives group_size popular_negatives kappa batch_size steps_per_epoch lr
        adam_beta1 adam_beta2 lr_decay lr_decay_steps lr_decays weight_decay average length_power popularity_power
        sharpening epochs max_epochs patience min_gain refit validation validation_users edge_dropout edge_mask
        symmetric_mask
    """,
    "lightgcl-original": "contrast contrast_sides temperature softmax_temperature candidates rank projector",
    "hccf-original": "hyperedges hyper_scale",
    "sgl": "view_dropout",
    "xsimgcl": "noise contrast_layer",
    "itemknn": "shrink neighbours user_power asymmetry",
    "ease": "l2 max_items",
    "bspm": "rank low_pass degree_power time steps method merge averaged",
    "chebycf": "order flatness",
    "auto": "budget",
}
OPTIONS = {
    "demo": "--json",
    "inspect": "--json",
    "fit": "--out --model --preset --sampler --set --epochs --budget --resume --threads --device --titles --json",
    "update": "--out --remove-users --remove-items --epochs --titles --encoding",
    "evaluate": "-k --json",
    "recommend": "--user --history --all -k --only --exclude --repeats --out --json",
    "similar": "--item",
    "basket": "--item --baskets -k --out",
    "audience": "--item --items -k --out",
    "explain": "--user --item",
    "export": "--users --out",
    "serve": "--host --port --token",
    "compare": "--models --samplers --seeds --out --study --estimate --trials --preset --set --ray --gpus --device",
    "tune": "--model --trials --out",
}


def test_a_subpackage_follows_from_a_bare_import():
    assert (
        subprocess.run([sys.executable, "-c", "import lightcf; lightcf.data.read_dataset"], check=False).returncode == 0
    )


def test_the_package_has_its_documented_names():
    assert len(attrgetter(*NAMES.split())(lightcf)) == len(NAMES.split())


def test_a_recommender_has_its_documented_members(planted):
    members = attrgetter(*OF_A_RECOMMENDER.split())(lightcf.fit(planted[0], "popularity"))
    assert not any(member is None for member in members)


@pytest.mark.parametrize("model", SETTINGS)
def test_a_model_has_its_documented_settings(model):
    assert set(SETTINGS[model].split()) <= {key for key, _, _ in configure(model).fields()}


@pytest.mark.parametrize("command", OPTIONS)
def test_a_command_has_its_documented_options(command, cli):
    assert set(OPTIONS[command].split()) <= set(cli(command, "--help").stdout.split())


def test_the_keywords_for_reading():
    loose = {"titles": object, "items": object}  # Python takes a data frame there too
    assert get_type_hints(ReadKeywords) | loose == get_type_hints(ReadOptions) | loose


def test_the_keywords_for_settings():
    parts = [*MODELS.built_in.values(), *LOSSES.built_in.values(), *SAMPLERS.built_in.values(), Training]
    for name, kind in get_type_hints(SettingKeywords).items():
        assert kind in [part.model_fields[name].annotation for part in parts if name in part.model_fields], name


def test_the_keywords_for_studies():
    taken = {*Plan.model_fields, *inspect.signature(open_study).parameters} - {"tested"}
    assert get_type_hints(StudyKeywords).keys() == taken - inspect.signature(lightcf.compare).parameters.keys()
