genvk_test(amber_test genvk_amber)
