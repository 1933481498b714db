from scripts import vendor_console


def test_the_rendering_libraries_are_as_npm_has_them():
    kept = {path.name: path.read_text() for path in vendor_console.FOLDER.iterdir()}
    assert kept == vendor_console.files()
