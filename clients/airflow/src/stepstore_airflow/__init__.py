"""Stepstore as a provider for Apache Airflow. Airflow imports this while it starts, so it imports nothing itself."""


def get_provider_info() -> dict[str, object]:
    return {
        "package-name": "stepstore-airflow",
        "name": "Stepstore",
        "description": "The memory of automated workflows.",
        "connection-types": [
            {
                "connection-type": "stepstore",
                "hook-class-name": "stepstore_airflow.hooks.StepstoreHook",
                "hook-name": "Stepstore",
                "conn-fields": {
                    "project": {"label": "Project", "schema": {"type": ["string", "null"], "default": "airflow"}}
                },
                "ui-field-behaviour": {
                    "hidden-fields": ["schema", "login", "port"],
                    "relabeling": {"host": "URL", "password": "Token"},
                    "placeholders": {"host": "https://stepstore.example.com"},
                },
            }
        ],
        "config": {
            "stepstore": {
                "description": "Stepstore's XCom backend and state store backend.",
                "options": {
                    "conn_id": {
                        "description": "The connection that the backends use.",
                        "type": "string",
                        "default": "stepstore_default",
                        "example": None,
                        "version_added": None,
                    }
                },
            }
        },
    }
