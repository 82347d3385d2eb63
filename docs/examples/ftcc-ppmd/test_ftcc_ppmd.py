from ftcc_core import check_plugin


def test_it_passes_ftcc_s_checks():
    check_plugin("ppmd")
