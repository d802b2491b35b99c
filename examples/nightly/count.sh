# Writes a line "WORD COUNT" for each word of this task's text. They are sorted, so that the same words give the same bytes.
awk '{ for (i = 1; i <= NF; i++) seen[tolower($i)]++ } END { for (word in seen) print word, seen[word] }' <"$BATCHHUB_ITEM" >unsorted &&
  sort unsorted >counts
