# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# From lines of samples (case, unit, tool, figure, bytes) to results, and from those to text.

def median: sort | (.[(length - 1) / 2 | floor] + .[length / 2 | floor]) / 2;

def groups_in_order(key): group_by(key) | sort_by(.[0].line) | .[];

def tool:
	map(.figure) as $figures
	| { tool: .[0].tool, median: ($figures | median), least: ($figures | min),
	    most: ($figures | max), $figures };

# A ratio is the first tool's median, which is xcomm's, over another's.
def results:
	[inputs / "\t"] | to_entries
	| map(.value as [$case, $unit, $tool, $figure, $bytes]
	      | { line: .key, $case, $unit, $tool, figure: ($figure | tonumber),
		  bytes: (($bytes | tonumber?) // null) })
	| [groups_in_order([.case, .unit, .bytes])
	   | [groups_in_order(.tool) | tool] as $tools
	   | (.[0] | { case, bytes, unit })
	     + { tools: ($tools[:1] + ($tools[1:] | map(
			.ratio = if .median > 0 then $tools[0].median / .median else null end))) }];

def rounded: if . >= 100 then round else . * 100 | round / 100 end;

# With tabs between the columns.
def table:
	["case", "bytes", "tool", "median", "unit", "least - most", "xcomm / tool"],
	(.[] | . as $result | .tools[]
	 | (if has("ratio") then ["", ""] else [$result.case, $result.bytes] end)
	   + [.tool, (.median | rounded), $result.unit,
	      "\(.least | rounded) - \(.most | rounded)", (.ratio | values | rounded)])
	| @tsv;

# For gnuplot: transport, tool, bytes and median.
def points: .[] | . as $result | .tools[] | [($result.case / " ")[0], .tool, $result.bytes, .median] | @tsv;
