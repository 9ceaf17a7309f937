// The compiler's three core mechanisms, reached from OpenCL C.
#include "check.inc"

typedef struct {
  int count;
  int at[16];
  long wide;
} Table;

int look_up(Table table, int i) { return table.at[i]; }

// Argument lowering. One read's offset is another read, at a fixed offset and at a run-time one.
kernel void struct_read_both_ways(global int* failed, Table table) {
  CHECK(table.count == 100 && table.at[2] == 103);
  CHECK(table.at[ID] == 101 + ID);
  CHECK(table.at[table.count - 95] == 106);
  CHECK(table.at[table.at[15 - ID] - 101] == 116 - ID);
  CHECK(look_up(table, ID) == 101 + ID);
  CHECK(table.wide == (119L << 32 | 118));
}

// Value-def analysis. The array stays a variable until its loop is unrolled, and its first
// definitions reach the end across blocks that do not touch it.
kernel void definition_reaches_across_blocks(global int* failed, global int* data) {
  int kept[3];
  for (int i = 0; i < 3; ++i) kept[i] = data[ID] + i;
  int other = 0;
  if (ID & 1) other = data[20];
  for (int i = 0; i < ID; ++i) other += data[i] & 1;
  if (ID == 7) kept[1] = -1;
  CHECK(kept[0] == 1000 + ID && kept[2] == 1002 + ID);
  CHECK(kept[1] == (ID == 7 ? -1 : 1001 + ID));
  CHECK(other == (ID & 1) * 1020 + ID / 2);
}

// Selection optimization. A negated source of a logical instruction means ~x from Broadwell on, and
// a 64-bit move must keep to the same qwords on Cherryview and Broxton.
kernel void negation_and_wide_moves(global int* failed, global int* data, global long* wide) {
  const int x = data[8 + 16 * (ID & 1)];  // 1008 or 1024
  CHECK((x & -x) == (ID & 1 ? 1024 : 16));
  CHECK((-x | 7) == (ID & 1 ? -1017 : -1001));
  CHECK((-x ^ data[0]) == (ID & 1 ? -24 : -8));
  CHECK((~x & data[23]) == (ID & 1 ? 1023 : 15));
  wide[ITEM] = -x;
  barrier(CLK_GLOBAL_MEM_FENCE);
  CHECK(wide[ITEM ^ 1] == (ID & 1 ? -1008L : -1024L));
}
