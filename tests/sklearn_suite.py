"""A pytest plugin that points scikit-learn's own tests at our classes.

Every test must pass but these, each for the reason given.
"""

import pytest

import quickwood

EXCEPTIONS = {
    "reads private internals": [
        "test_build_pruned_tree_infinite_loop",
        "test_build_pruned_tree_py",
        "test_categorical_features_mixed_containers",
        "test_categorical_from_dtype_propagated_to_trees",
        "test_categorical_preprocessor_preserves_feature_order",
        "test_class_weights_forest",
        "test_fit_categorical_missing_values",
        "test_fit_categorical_raw_labels_are_reencoded",
        "test_iforest_chunks_works1",
        "test_iforest_chunks_works2",
        "test_max_samples_consistency",
        "test_max_samples_geq_one",
        "test_mse_criterion_object_segfault_smoke_test",
        "test_oob_not_computed_twice",
        "test_random_splitter_categorical",
        "test_random_splitter_high_cardinality_categorical",
        "test_random_trees_embedding_raise_error_oob",
        "test_validate_y_class_weight",
    ],
    "replays scikit-learn's random stream": ["test_forest_multioutput_integral_regression_target"],
    "we use our own threads, not joblib's": ["test_backend_respected"],
    "we keep float64's range and resolution": ["test_almost_constant_feature", "test_big_input"],
    "expects a refusal of categories that we take": [
        "test_categorical_absolute_error_unsupported",
        "test_decision_tree_best_splitter_rejects_categorical_limits",
        "test_error",
        "test_extratrees_high_cardinality_categorical",
        "test_fit_categorical_with_absolute_error",
        "test_warm_start_with_categorical_features_raises",
    ],
    "expects a refusal of a huge max_leaf_nodes, or of 64-bit indices": [
        "test_huge_allocations",
        "test_predict_sparse_int64_indices_raises",
    ],
}


def pytest_configure():
    quickwood.patch_sklearn()


def pytest_collection_modifyitems(items):
    reasons = {name: reason for reason, names in EXCEPTIONS.items() for name in names}
    for item in items:
        if item.originalname in reasons:
            item.add_marker(pytest.mark.xfail(reason=reasons[item.originalname]))
