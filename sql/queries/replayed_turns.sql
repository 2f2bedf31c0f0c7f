-- One row: how many reflection turns were sent again, and how many made the same tool calls.
SELECT (count(*), count_if(same_call)) FROM thinking_replay
