<?php
// Stands in for Wikipedia's search, which needs Elasticsearch: MediaWiki's own SQLite search neither ranks nor stems.
// It ranks by BM25, and wants as many of the words as Wikipedia's strict and relaxed profiles do.

class RankedSearch extends SearchSqlite {
    protected function doSearchTextInDB($query) {
        $database = $this->lb->getConnectionRef(DB_REPLICA);
        $words = preg_split('/[\s"]+/u', $query, -1, PREG_SPLIT_NO_EMPTY);
        $phrases = array_map(fn($word) => "\"$word\"", $words);
        $eachWord = implode(' UNION ALL ', array_map(
            fn($phrase) => "SELECT rowid AS id FROM ranked WHERE ranked MATCH {$database->addQuotes($phrase)}",
            $phrases
        ));
        $rows = $database->query(
            "SELECT page_namespace, page_title FROM ranked JOIN page ON page_id = ranked.rowid
             WHERE ranked MATCH {$database->addQuotes(implode(' OR ', $phrases))}
             AND +ranked.rowid IN (SELECT id FROM ($eachWord) GROUP BY id HAVING COUNT(*) >= {$this->needed($words)})
             ORDER BY bm25(ranked, 5, 1) LIMIT " . (int)$this->limit
        );
        return new SqlSearchResultSet($rows, $words);
    }

    private function needed($words) {
        $count = count($words);
        if (($_GET['gsrqdprofile'] ?? '') !== 'perfield_builder_relaxed' || $count <= 3) return $count;
        return $count <= 5 ? $count - 1 : intdiv($count, 2);
    }
}
