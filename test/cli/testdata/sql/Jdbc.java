import java.net.URI;
import java.sql.*;
import java.time.OffsetDateTime;
import java.util.*;

/** Uses the shop at a URL from PostgreSQL's JDBC driver, and prints acme's totals. */
public class Jdbc {
  static void check(boolean holds, Object what) {
    if (!holds) throw new AssertionError(what);
  }

  static List<String> column(ResultSet rows, String name) throws SQLException {
    var values = new ArrayList<String>();
    while (rows.next()) values.add(rows.getString(name));
    return values;
  }

  static void expect(ResultSet rows, String name, String want) throws SQLException {
    var got = column(rows, name);
    check(got.toString().contains(want), name + ": " + got);
  }

  public static void main(String[] args) throws Exception {
    var at = URI.create(args[0]);
    var url = "jdbc:postgresql://" + at.getHost() + ":" + at.getPort() + "/widerow?sslmode=require&options=-c%20tenant=acme";
    try (var connection = DriverManager.getConnection(url, "widerow", "")) {
      var catalog = connection.getMetaData();
      expect(catalog.getCatalogs(), "TABLE_CAT", "[widerow]");
      expect(catalog.getSchemas(), "TABLE_SCHEM", "archive, cube, document");
      expect(catalog.getTables(null, "cube", "%", new String[] {"TABLE"}), "TABLE_NAME", "[by-device, costs, sales]");
      expect(catalog.getColumns(null, "cube", "costs", "%"), "TYPE_NAME", "[timestamptz, text, text, numeric]");
      expect(catalog.getPrimaryKeys(null, "cube", "costs"), "COLUMN_NAME", "[]");
      expect(catalog.getImportedKeys(null, "cube", "costs"), "FK_NAME", "[]");
      expect(catalog.getIndexInfo(null, "cube", "costs", false, true), "INDEX_NAME", "[]");
      expect(catalog.getTypeInfo(), "TYPE_NAME", "int8");
      check(catalog.getSQLKeywords().contains("qualify") && connection.isValid(5), "keywords");

      connection.setReadOnly(true);
      connection.setAutoCommit(false);
      var events = connection.createStatement();
      events.setFetchSize(100);
      int count = column(events.executeQuery("SELECT customer FROM archive.orders"), "customer").size();
      connection.commit();

      var report = connection.prepareStatement("SELECT sum(revenue), MEASURE(buyers) FROM cube.sales WHERE time >= ? AND time < ? AND device <> ? LIMIT ?");
      var answers = new HashSet<String>();
      for (int i = 0; i < 7; i++) { // the driver goes over to binary after five
        report.setObject(1, OffsetDateTime.parse("2024-01-01T00:00:00Z"));
        report.setTimestamp(2, Timestamp.valueOf("2025-01-01 00:00:00"));
        report.setString(3, "it's none");
        report.setInt(4, 1);
        var row = report.executeQuery();
        check(row.next() && row.getMetaData().getColumnType(1) == Types.NUMERIC, "a row");
        answers.add(row.getBigDecimal(1).stripTrailingZeros().toPlainString() + " " + row.getLong(2));
      }
      check(answers.size() == 1, answers);
      try {
        events.setQueryTimeout(1);
        events.executeQuery("SELECT count(*) FROM range(1000000000000) a(n) WHERE hash(n) = 1");
        check(false, "the statement was not cancelled");
      } catch (SQLException e) {
        check(e.getSQLState().equals("57014"), e);
      }
      System.out.println(count + " " + answers.iterator().next());
    }
  }
}
