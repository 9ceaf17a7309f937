// What the kernels of this folder share. run_kernels.cpp says what their arguments hold.

/// Records the line of a condition that fails in any work-item.
#define CHECK(condition) \
  if (!(condition)) *failed = __LINE__

/// The work-item's number in its work-group, from 0 to 15. The compiler cannot know it.
#define ID ((int)(get_local_id(1) * 8 + get_local_id(0)))
/// The same among both work-groups, from 0 to 31.
#define ITEM ((int)get_group_id(0) * 16 + ID)
