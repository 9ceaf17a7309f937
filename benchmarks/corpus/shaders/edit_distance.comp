#version 450
// Levenshtein's distance from one query to each word of a dictionary of twelve-letter words.
layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer Dictionary { uint dictionary[]; };
layout(binding = 1) readonly buffer Query { uint query[]; };
layout(binding = 2) writeonly buffer Distances { uint distances[]; };
layout(push_constant) uniform Sizes { uint query_length; };

void main() {
  uint id = gl_GlobalInvocationID.x, word[3], row[13];
  for (uint j = 0u; j < 3u; j++) word[j] = dictionary[3u * id + j];
  for (uint j = 0u; j <= 12u; j++) row[j] = j;
  for (uint i = 0u; i < query_length; i++) {
    uint letter = bitfieldExtract(query[i / 4u], int(i % 4u) * 8, 8), diagonal = row[0]++;
    for (int j = 0; j < 12; j++) {
      uint replaced = diagonal + uint(bitfieldExtract(word[j / 4], j % 4 * 8, 8) != letter);
      diagonal = row[j + 1];
      row[j + 1] = min(replaced, min(row[j], diagonal) + 1u);
    }
  }
  distances[id] = row[12];
}
