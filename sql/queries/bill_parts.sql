-- One row a part of the whole bill, the largest first.
SELECT (part, sum(billed_usd)) FROM bill_parts GROUP BY part HAVING sum(billed_usd) > 0 ORDER BY sum(billed_usd) DESC, part
