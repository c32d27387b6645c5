-- Each table and view, with its columns.
SELECT table_schema, table_name, if(table_type = 'VIEW', 'VIEW', 'TABLE'), list(column_name ORDER BY ordinal_position)
FROM information_schema.tables JOIN information_schema.columns USING (table_catalog, table_schema, table_name)
WHERE table_catalog = current_database()
GROUP BY ALL
ORDER BY ALL
