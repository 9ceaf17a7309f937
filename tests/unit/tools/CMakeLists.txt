genvk_test(tools_test genvk_commands)
