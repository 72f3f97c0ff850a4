from graphql import get_introspection_query


def test_directives_name_only_locations_that_older_clients_know(api):
    schema = api.data(get_introspection_query())["__schema"]
    locations = {directive["name"]: directive["locations"] for directive in schema["directives"]}
    assert locations["deprecated"] == [
        "FIELD_DEFINITION",
        "ARGUMENT_DEFINITION",
        "INPUT_FIELD_DEFINITION",
        "ENUM_VALUE",
    ]
    assert not any("DIRECTIVE_DEFINITION" in each for each in locations.values())
