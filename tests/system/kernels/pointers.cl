// Pointers that are cast, chosen, compared and stored, in each address space.
#include "check.inc"

kernel void swapped_buffers(global int* failed, global int* a, global int* b) {
  global int *from = a + ITEM, *to = b + ITEM;
  for (int i = 0; i < ID; ++i) {
    *to = *from + 1;
    global int* other = from;
    from = to;
    to = other;
  }
  CHECK(*from == 1000 + ITEM + ID && from == (ID & 1 ? b : a) + ITEM);
}

kernel void swapped_private_arrays(global int* failed) {
  int a[3] = {1, 2, 3}, b[5] = {0};
  int *from = a, *to = b;
  for (int i = 0; i < ID; ++i) {
    for (int j = 0; j < 3; ++j) to[j] = from[j] + 10;
    int* other = from;
    from = to;
    to = other;
  }
  CHECK(from[ID % 3] == 1 + ID % 3 + 10 * ID && b[4] == 0 && from != to);
}

kernel void walks(global int* failed, global int* data) {
  int sum = 0;
  for (global int* p = data + ID; p >= data; --p) sum += *p - 1000;
  CHECK(sum == ID * (ID + 1) / 2);
  CHECK(data - (data + ID) == -ID && (data + 40)[-ID] == 1040 - ID);
}

typedef struct {
  global int* data;
  local int* shared;
  int* own;
} Pointers;

void add_through(Pointers** pointers) { *(*pointers)->own += (*pointers)->data[ID]; }

kernel void pointers_in_private_memory(global int* failed, global int* data, local int* shared) {
  int own = 1;
  Pointers first = {data, shared, &own}, second = first;
  Pointers* to_second = &second;
  add_through(&to_second);
  second.shared[ID] = own;
  CHECK(own == 1001 + ID && shared[ID] == own);
}

kernel void arrays_of_pointers(global int* failed, global int* a, global int* null, global int* b) {
  int x = 1, y = 2, z[2] = {3, 4};
  int* privates[] = {&x, &y, z, z + 1};
  global int* globals[] = {a + 1, b + 2, null};
  *privates[ID % 4] += 10;
  CHECK(x + y + z[0] + z[1] == 20 && *privates[ID % 4] == 11 + ID % 4);
  CHECK(globals[ID % 2][-1] == (ID % 2 ? 3001 : 1000));
  globals[ID % 2][100 + ITEM] = -1;
  CHECK((ID % 2 ? b[102 + ITEM] : a[101 + ITEM]) == -1);
}

typedef struct Node {
  global struct Node* next;
  int value;
} Node;

kernel void linked_list(global int* failed, global Node* a, global Node* b) {
  global Node* own = (ID & 1 ? a : b) + ITEM;
  own->next = ID == 15 ? 0 : (ID & 1 ? b : a) + ITEM + 1;
  own->value = ID;
  barrier(CLK_GLOBAL_MEM_FENCE);
  int sum = 0;
  for (global Node* node = own; node; node = node->next) sum += node->value;
  CHECK(sum == 120 - ID * (ID - 1) / 2);
}

kernel void through_integers(global int* failed, global int* a, global int* b, local int* shared) {
  int own[4] __attribute__((aligned(64))) = {5, 6, 7, 8};
  CHECK(*(global int*)((size_t)b + 4 * ID) == 2000 + ID);
  CHECK(*(global int*)(((size_t)(a + 5 + ID) + 63) & ~(size_t)63) == (ID < 12 ? 1016 : 1032));
  CHECK(((size_t)own & 63) == 0 && *(int*)((size_t)own | 4 * (ID & 3)) == 5 + (ID & 3));
  *(local int*)((size_t)shared + 4 * ID) = ID;
  CHECK(shared[ID] == ID);
}

constant int primes[] = {2, 3, 5, 7};
constant struct {
  char tag;
  long value;
  constant int* next;
} records[] = {{1, -2, primes + 1}, {3, 1L << 40, &primes[3]}};

kernel void constants(global int* failed, constant int* given) {
  const short squares[] = {0, 1, 4, 9};
  CHECK(squares[ID % 4] == ID % 4 * (ID % 4));
  CHECK(records[ID & 1].value == (ID & 1 ? 1L << 40 : -2));
  CHECK(*records[ID & 1].next == (ID & 1 ? 7 : 3));
  CHECK((ID & 1 ? given : primes)[2] == (ID & 1 ? 1002 : 5));
  CHECK("word"[ID % 5] == (ID % 5 == 4 ? 0 : 0x64726f77 >> ID % 5 * 8 & 255));
}

typedef union {
  struct {
    char first;
    long last;
  } padded;
  uchar bytes[16];
  uint words[4];
  float4 floats;
} Union;

kernel void unions(global int* failed, global Union* memory) {
  Union u;
  u.floats = (float4)(1, 2, -1, ID);
  u.bytes[ID % 2] = 0x12;
  const Union copy = u;
  memory[ITEM] = copy;
  CHECK(copy.words[0] == (ID % 2 ? 0x3f801200 : 0x3f800012) && copy.words[1] == 0x40000000);
  CHECK((uint)copy.padded.last == 0xbf800000 && memory[ITEM].bytes[7] == 0x40);
}

typedef struct __attribute__((packed)) {
  char tag;
  int number;
  long wide;
  short2 pair;
} Packed;

kernel void packed(global int* failed, global Packed* memory, local Packed* shared) {
  Packed own[2] = {{1, -ID, -3, (short2)(4, 5)}, {1, -ID, -3, (short2)(4, 5)}};
  own[ID & 1].wide = 0x0102030405060708;
  memory[ITEM] = own[ID & 1];
  if (ID < 15) shared[ID] = memory[ITEM];
  CHECK(sizeof(Packed) == 17 && ((global char*)memory)[17 * ITEM + 5] == 8);
  CHECK(memory[ITEM].number == -ID && memory[ITEM].pair.y == 5 && own[~ID & 1].wide == -3);
  CHECK(ID == 15 || shared[ID].wide == 0x0102030405060708);
}

typedef struct {
  int at[299];
} Long;

int sum_of_fresh_array(int n) {
  int fresh[40] = {0};
  fresh[n] += n;
  return fresh[n] + fresh[n + 1];
}

kernel void large_copies(global int* failed, global Long* memory) {
  Long own = memory[ID % 3];
  own.at[ID] = 0;
  CHECK(own.at[298 - ID] == 1298 + 299 * (ID % 3) - ID && own.at[ID] == 0);
  int sum = 0;
  for (int i = ID; i >= 0; --i) sum += sum_of_fresh_array(i);
  CHECK(sum == ID * (ID + 1) / 2);
}

kernel void long_vectors(global int* failed, global int16* data, global uchar8* bytes) {
  const int16 v = data[ITEM];
  CHECK(v.sf == 1015 + 16 * ITEM && all(v.hi - v.lo == 8) && ((int*)&v)[ID] == v.s0 + ID);
  bytes[ITEM] = convert_uchar8(v.odd - v.s0);
  CHECK(((global ulong*)bytes)[ITEM] == 0x0f0d0b0907050301);
}
