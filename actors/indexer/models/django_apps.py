"""Django's registry of applications: their configs, and what `get_app_config` and `get_model` give."""

from actors.indexer.project import Project
from actors.indexer.values import Value
from actors.indexer.vocabulary import Api, argument, callee, last_name

APP_CONFIG = Api("django", "AppConfig")
GET_CONFIG = Api("django.apps", "get_app_config")


class Applications:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._packages: dict[str, str] = {}  # each with its config
        configs = [config for config, _ in project.subclasses(APP_CONFIG)]
        for config in configs:
            package = project.text(project.attribute(config.key, "name"))
            known = self._packages.get(package)
            if package and (not known or known in project.lineage(config.key)):
                self._packages[package] = config.key
        self.configs = [config for config in configs if config.key in self._packages.values()]
        self._labelled = {self._label(package): config for package, config in self._packages.items()}

    def _label(self, package: str) -> str:
        project = self._project
        return project.text(project.attribute(self._packages.get(package, ""), "label")) or last_name(package)

    def of(self, key: str) -> tuple[str, str]:
        """The config, if there is one, and the label of the application in which something is defined."""
        module = package = self._project.display(key.partition(".")[0])
        while package:
            if package in self._packages:
                return self._packages[package], self._label(package)
            migrations = f"{package.replace('.', '/')}/migrations"
            if package != module and self._project.entities[migrations] in self._project.files:
                return "", last_name(package)  # an application of its own, though inside another
            package = package.rpartition(".")[0]
        before, found, _ = f"{module}.".partition(".models.")
        return "", last_name(before if found else module.rpartition(".")[0] or module)

    def config_in(self, value: Value) -> str:
        """The config that a call of `get_app_config` gives."""
        if not self._project.value_is(value, GET_CONFIG):
            return ""
        return self._labelled.get(self._project.text(argument(value, 0, "app_label")), "")

    def model_in(self, value: Value) -> str:
        """`shop.order`, for a call of `get_model`: the registry's, or a project's wrapper of it."""
        if last_name(callee(value)) != "get_model":
            return ""
        return ".".join(map(self._project.text, value.get("args", [])[:2])).lower()
