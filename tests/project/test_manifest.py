"""raycluster.yaml, against KubeRay's schema and against the Dockerfile and pyproject.toml. Nothing is deployed."""

import os
import re
import tomllib
from pathlib import Path

import jsonschema
import pytest
import yaml
from packaging.requirements import Requirement

ROOT = Path(__file__).parents[2]
TEXT, DOCKERFILE, PYPROJECT = (
    (ROOT / name).read_text(encoding="utf-8") for name in ("raycluster.yaml", "Dockerfile", "pyproject.toml")
)
PROJECT = tomllib.loads(PYPROJECT)["project"]
CLAIM, CLUSTER = yaml.safe_load_all(TEXT)
SPEC = CLUSTER["spec"]
HEAD = SPEC["headGroupSpec"]["template"]["spec"]
WORKERS = {group["groupName"]: group["template"]["spec"] for group in SPEC["workerGroupSpecs"]}
CONTAINERS = [container for pod in (HEAD, *WORKERS.values()) for container in pod["containers"]]


def strict(schema):
    """As it stands, the schema lets unknown keys pass."""
    if "properties" in schema:
        schema.setdefault("additionalProperties", False)
    for inner in [*schema.get("properties", {}).values(), schema.get("items"), schema.get("additionalProperties")]:
        if isinstance(inner, dict):
            strict(inner)
    return schema


@pytest.fixture(scope="module")
def errors():
    path = os.environ.get("RFC_KUBERAY_SCHEMA")
    if not path:
        pytest.skip("set RFC_KUBERAY_SCHEMA to KubeRay's ray.io_rayclusters.yaml")
    definition = yaml.load(Path(path).read_bytes(), getattr(yaml, "CSafeLoader", yaml.SafeLoader))["spec"]
    schemas = {f"{definition['group']}/{each['name']}": each["schema"] for each in definition["versions"]}
    assert CLUSTER["kind"] == definition["names"]["kind"]
    validator = jsonschema.Draft4Validator(strict(schemas[CLUSTER["apiVersion"]]["openAPIV3Schema"]))
    return lambda cluster: [error.message for error in validator.iter_errors(cluster)]


def test_the_cluster_fits_kuberays_schema(errors):
    assert errors(CLUSTER) == []


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("authOptions", "authOption", "'authOption' was unexpected"),
        ("idleTimeoutSeconds", "idleTimeoutSecs", "'idleTimeoutSecs' was unexpected"),
        ("tolerations", "toleration", "'toleration' was unexpected"),
        ("claimName", "claimname", "'claimname' was unexpected"),
        ("mode: token", "mode: tokens", "'tokens' is not one of"),
        ('num-cpus: "0"', "num-cpus: 0", "0 is not of type 'string'"),
    ],
)
def test_a_misspelling_does_not(errors, right, wrong, message):
    _, cluster = yaml.safe_load_all(TEXT.replace(right, wrong))
    assert any(message in error for error in errors(cluster))


def test_cpu_and_gpu_groups_are_autoscaled_behind_a_token():
    assert SPEC["authOptions"]["mode"] == "token"
    assert SPEC["enableInTreeAutoscaling"]
    assert all(group["minReplicas"] <= group["replicas"] < group["maxReplicas"] for group in SPEC["workerGroupSpecs"])
    gpus = {name: pod["containers"][0]["resources"]["limits"].get("nvidia.com/gpu") for name, pod in WORKERS.items()}
    assert gpus == {"cpu": None, "gpu": 1}


def test_only_the_head_has_the_results_volume_and_the_images_user_can_write_to_it():
    (volume,), (mount,) = HEAD["volumes"], HEAD["containers"][0]["volumeMounts"]
    assert volume["persistentVolumeClaim"]["claimName"] == CLAIM["metadata"]["name"]
    assert mount == {"name": volume["name"], "mountPath": "/results"}
    assert not any("volumes" in pod for pod in WORKERS.values())
    assert f"\nUSER {HEAD['securityContext']['fsGroup']}\n" in DOCKERFILE


def test_no_pod_reports_statistics_or_asks_for_cloud_metadata():
    head, *workers = ({each["name"]: each["value"] for each in container["env"]} for container in CONTAINERS)
    assert {variables["RAY_USAGE_STATS_ENABLED"] for variables in (head, *workers)} == {"0"}
    assert head["RAY_USAGE_STATS_REPORT_URL"].startswith("http://127.0.0.1:")
    (user,) = re.findall(r"useradd --create-home .* (\w+)\n", DOCKERFILE)
    assert f"> /home/{user}/ray_bootstrap_config.yaml" in DOCKERFILE


def test_every_pod_has_one_image_with_the_pinned_ray_and_its_jobs_api():
    assert len({container["image"] for container in CONTAINERS}) == 1
    assert f'"ray=={SPEC["rayVersion"]}"' in DOCKERFILE
    (ray,) = (each for each in map(Requirement, PROJECT["dependencies"]) if each.name == "ray")
    assert SPEC["rayVersion"] in ray.specifier
    (extras,) = re.findall(r"^ARG EXTRAS=(.*)", DOCKERFILE, re.MULTILINE)
    assert "ray[default]" in [each for extra in extras.split(",") for each in PROJECT["optional-dependencies"][extra]]
    (minor,) = re.findall(r"^FROM python:3\.(\d+)", DOCKERFILE, re.MULTILINE)
    assert int(minor) in range(*map(int, re.findall(r"3\.(\d+)", PROJECT["requires-python"])))


def test_the_image_copies_what_the_package_is_built_from():
    copied = {name for line in re.findall(r"^COPY (.*)", DOCKERFILE, re.MULTILINE) for name in line.split()[:-1]}
    allowed = re.findall(r"^!(.*)", (ROOT / ".dockerignore").read_text(encoding="utf-8"), re.MULTILINE)
    assert copied == set(allowed) == {"pyproject.toml", PROJECT["readme"], "rfc"}
